"""When a rerun of the API diff starts the base again."""

import json

import yaml

SERVER = """
import http.server, os
os.chdir("site")
http.server.test(http.server.SimpleHTTPRequestHandler, port=int(os.environ["PORT"]), bind="127.0.0.1")
"""


def test_the_base_runs_again_only_for_a_difference_that_it_has_not_confirmed(hood, project):
    endpoints = [{"path": "/item.json", "ignore": ["header.last-modified"]}]
    config = {"apidiff": {"start": "python3 server.py", "endpoints": endpoints}}
    project.commit({"server.py": SERVER, "site/item.json": '{"price": 1}', ".fumehood.yaml": yaml.safe_dump(config)})

    def rerun(price, note):
        job = hood.client.apidiff(project.write({"site/item.json": json.dumps({"price": price}), "README": note}))
        differences = [(each.path, each.new) for each in job.checks[0].endpoints[0].differences]
        return differences, hood.log(job, "step").count("base: Starting the backend")

    assert rerun(2, "a") == ([("$.price", 2)], 2)
    assert rerun(2, "b") == ([("$.price", 2)], 0)
    assert rerun(3, "c") == ([("$.price", 3)], 1)
