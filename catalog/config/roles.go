package config

// The roles that need no table of their own, since they fall back to the default one.
const (
	RoleDefault = "default"
	RoleChat    = "chat"
	RolePlanner = "planner"
	RoleSolver  = "solver"
	RoleRepair  = "repair"
	RoleJudge   = "judge"
)
