from gateway.policy.checks.calls import runs_nothing_doubtful as runs_nothing_doubtful
