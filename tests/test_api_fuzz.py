"""Schemathesis, on the controller's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from fumehood.identity import read_address, read_token


def test_no_request_is_answered_with_5xx(new_hood, project, tmp_path):
    # Nothing that is generated may become an address that the controller calls.
    hood = new_hood(
        images={"allow": []}, model={"from_callers": False}, network={"registries": [], "rule_packs": False}
    )
    job = hood.client.run("echo x >/out/file", project.write({"a": "1"}))
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\njob_id = "{job.id}"\n')
    options = {
        "--header": f"Authorization: Bearer {read_token(hood.home)}",
        "--checks": "not_a_server_error",
        "--phases": "coverage,fuzzing",
        "--max-examples": "20",
        "--seed": "1",
        # The doctor starts a sandbox, which on a busy engine takes longer than the usual ten seconds.
        "--request-timeout": "600",
        "--suppress-health-check": "too_slow",
        # These would end the controller, remove its images, or have it call a host at a generated address.
        "--exclude-name-regex": "^(POST /v1/(drain|gc)|PUT /v1/settings/model|POST /v1/connections/.*/test)$",
    }
    command = [Path(sys.prefix, "bin/schemathesis"), "run", f"{read_address(hood.home)}/openapi.json"]
    done = subprocess.run([*command, *sum(options.items(), ())], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "passed" in done.stdout) == (0, True), done.stdout[-8000:]
    assert "Traceback" not in (hood.home / "controller.log").read_text()
