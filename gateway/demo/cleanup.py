"""Cleaning up after this process however it ends, even by SIGKILL."""

import subprocess


class Cleanup:
    """A shell that waits for its standard input to close, as it does when we die, and then runs a script."""

    def __init__(self, script: str, *arguments: str, **identity: object) -> None:
        self._shell = subprocess.Popen(  # type: ignore[call-overload]
            ["/bin/sh", "-c", f'trap "" HUP INT TERM; read -r _; {script}', "pgintent-cleanup", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            **identity,
        )

    def run(self) -> None:
        if self._shell.returncode is None:
            self._shell.communicate()

    def cancel(self) -> None:
        self._shell.kill()
        self.run()
