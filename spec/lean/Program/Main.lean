import Program.Serving
import Program.ManagerProtocol
import Program.Lifecycle
/-! # The model as a program that `trajspec check --command` can judge. Nothing in this folder is proved -/

def main : List String → IO UInt32
  | [] => do
    Program.serve Program.ManagerProtocol.respond []
    return 0
  | ["lifecycle"] => do
    Program.serve Program.Lifecycle.respond #[]
    return 0
  | _ => do
    IO.eprintln "usage: trajspec-lean [lifecycle], with requests on standard input"
    return 2
