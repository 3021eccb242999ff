import Trajspec.Export.Samples
import Trajspec.Export.Fates
/-! # Chapter 6: export -/
namespace Trajspec

/-- Each run gives a sample, which is cut, and left out if it trains nothing. -/
def samples_of (T : Nat) (session : Session) (request : ExportRequest) : List Sample :=
  every_run T session
    |>.map (sample_of T request)
    |>.map (cut request.max_sample_tokens)
    |>.filter trains

structure Export where
  manager : Manager
  samples : List Sample
  fates : List Fate

def get_trajectory (manager : Manager) (sid : String) (request : ExportRequest) : Export where
  manager := drop_session manager sid
  samples := samples_of (threshold manager) (session_of manager sid) request
  fates := fates (threshold manager) request.max_sample_tokens (session_of manager sid)

end Trajspec
