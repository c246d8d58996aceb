//! A process group that cannot outlive us.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// The leader kills its group once its input closes, which happens however we end, SIGKILL
/// included. While it is not reaped, the group's id cannot pass to a stranger.
const LEADER: &str = "trap '' HUP INT TERM; read _; kill -s KILL 0";

pub struct Group {
    leader: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LEADER]).env_clear().process_group(0);
        command.stdin(Stdio::piped());
        let leader = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { leader })
    }

    pub fn id(&self) -> i32 {
        self.leader.id().cast_signed()
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the call takes no pointers, and the id stays ours until the leader is reaped.
        unsafe { libc::killpg(self.id(), signal) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        self.leader.wait().ok();
    }
}
