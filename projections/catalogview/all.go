package catalogview

// Histories maps every project, as of the last snapshot, to the history of each tool that it has had.
func (v *View) Histories() (map[string]map[string]History, error) {
	all := map[string]map[string]History{}
	for _, id := range v.store.Names(projectKey("")) {
		tools, err := v.project(id)
		if err != nil {
			return nil, err
		}
		all[id] = tools
	}
	return all, nil
}
