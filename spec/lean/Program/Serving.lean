import Program.Parsing
import Program.Writing
/-! # Chapter 11's loop: a line out for each line in -/
namespace Program

/-- Until the input ends. A request that `respond` refuses gets an error, and leaves the state as it was. -/
partial def serve {State : Type} (respond : State → Plain → Except String (State × String)) (state : State) :
    IO Unit := do
  let line ← (← IO.getStdin).getLine
  if line.isEmpty then return
  if line.all Char.isWhitespace then return ← serve respond state
  let (next, answer) := match parse line >>= respond state with
    | .ok result => result
    | .error problem => (state, Write.fields [("error", Write.string (spelled problem))])
  let output ← IO.getStdout
  output.putStrLn answer
  output.flush
  serve respond next

end Program
