//! What needs a terminal: the SQL shell, progress bars and human units.

use super::{python, with_sample};

/// Defines `Terminal`, which runs rocpd on a pseudo-terminal.
const TERMINAL: &str = r#"
import fcntl, os, pty, select, signal, struct, termios
class Terminal:
    def __init__(self, *args):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(1, termios.TIOCSWINSZ, struct.pack("4H", 40, 130, 0, 0))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            environment = {"TERM": "xterm", "XDG_STATE_HOME": os.getcwd()}
            os.execve(os.environ["ROCPD"], ["rocpd", *args], environment)
        self.seen = b""
    def expect(self, text):
        while text.encode() not in self.seen:
            assert select.select([self.fd], [], [], 60)[0], (text, self.seen)
            self.seen += os.read(self.fd, 65536)
        self.seen = self.seen.split(text.encode(), 1)[1]
    def type(self, keys, answer, prompt="rocpd> "):
        self.expect(prompt)
        os.write(self.fd, keys.encode())
        self.expect(answer)
    def status(self):
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
"#;

#[test]
fn the_shell_completes_remembers_and_outlives_errors_and_ctrl_c() {
    let script = r#"
shell = Terminal("query", "-i", "a.db")
shell.type("SELECT count(*) + 1000\r", "\n")
shell.type("FROM memory_cop\t;\r", "1030\r\n(1 row)", prompt="...> ")
shell.type("SELECT nme FROM kernels;\r", "did you mean name?")
shell.type(".schema busy\r", "GpuTime")
shell.type(".format csv\r", "\n")
shell.type("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;\r", "\n9000\r")
os.write(shell.fd, b"\x03")
shell.expect("interrupted")
shell.type("SELECT max(id) + 5000 FROM kernels;\r", "5210\r\n(1 row)")
shell.type("\x04", "\n")
print(shell.status())
again = Terminal("query", "-i", "a.db")
again.type("\x1b[A\r", "5210\r\n")
again.type(".quit\r", "\n")
print(again.status())
"#;
    let Some(statuses) = python(&with_sample(), &format!("{TERMINAL}{script}")) else { return };
    assert_eq!(statuses, "0\n0\n");
}

#[test]
fn a_terminal_gets_human_units_and_a_progress_bar() {
    let script = r#"
summary = Terminal("summary", "-i", "a.db")
summary.expect("KERNELS_SUMMARY")
summary.expect(" µs")
print(summary.status())
os.mkfifo("slow")
waiting = Terminal("info", "-i", "slow")
waiting.expect("opening")
with open("slow", "wb") as pipe:
    pipe.write(open("a.db", "rb").read())
waiting.expect("suspect rows")
print(waiting.status())
"#;
    let Some(statuses) = python(&with_sample(), &format!("{TERMINAL}{script}")) else { return };
    assert_eq!(statuses, "0\n0\n");
}
