package redact_test
import ("testing";"strings";"time";"os";"path/filepath";"runtime")
func TestProbe(t *testing.T){
 s:=newScope(); in:=issueRow(nil,1); t.Log("allocs",testing.AllocsPerRun(100,func(){s.JSON(in,nil)}))
 for _,u:=range []string{"?token=#","://${","://}${","token:","token: ","sk-","eyJ.","--token ","\\","token=\"","\"token\":[","value:","a","token={{","-----BEGIN PRIVATE KEY-----","token=<","Bearer ","token:a(","token=$("," ","token:,"}{
  s:=newScope(); s.Learn(strings.Repeat("a",1000)); t0:=time.Now(); s.Text(strings.Repeat(u,1<<20/len(u))); if d:=time.Since(t0);d>100*time.Millisecond{t.Log(u,d)}}
 fs,_:=filepath.Glob(runtime.GOROOT()+"/src/*/*/*.go"); fs2,_:=filepath.Glob("/work/shared/*/*.md"); n:=0
 for _,f:=range append(fs,fs2...){ if strings.HasSuffix(f,"_test.go"){continue}; b,_:=os.ReadFile(f); for l:=range strings.Lines(string(b)){ if g:=newScope().Text(l);g!=l{ if n++;n<40{t.Logf("%.110q",strings.TrimSpace(l))}}}}
 t.Log(n,len(fs))
}
