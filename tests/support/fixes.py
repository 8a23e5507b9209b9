"""A project with a planted bug, and a scripted model that takes it through every stage.

Use it as `model = FixingModel(script_model)` and `hood.client.fixes.start(ISSUE, project.commit(SHOP))`.
"""

import json
import re

from .model import use

SHOP = {
    "pricing.py": '''
        """Prices, in cents."""


        def total(prices, percent_off=0):
            subtotal = sum(prices)
            return subtotal - percent_off


        def receipt(prices):
            lines = [f"{price / 100:.2f}" for price in prices]
            return "\\n".join(lines)
    ''',
    "tests/test_pricing.py": """
        from pricing import total


        def test_prices_add_up():
            assert total([100, 250]) == 350
    """,
    ".gitignore": "*.log\n",
}
TITLE = "A discount takes off cents, not percent"
ISSUE = f"# {TITLE}\n\n`total([1000], percent_off=10)` gives 990. It should give 900.\n"
BUG, WRONG, RIGHT = "subtotal - percent_off", "subtotal - percent_off * 100", "subtotal * (100 - percent_off) // 100"
NEW_TEST = "tests/test_discount.py"
NEW_TEST_TEXT = "from pricing import total\n\n\ndef test_ten_percent_off():\n    assert total([1000], 10) == 900\n"
CHANGED = ["pricing.py", NEW_TEST]
FINE = {"passed": True, "reason": "It is as it should be."}


def answer(**fields):
    """The last turn of a conversation."""
    return [use("StructuredOutput", **fields)]


def task(name, *files, depends_on=(), title="Take off a share"):
    described = {"id": name, "title": title, "description": "As the issue asks.", "criteria": ["900"], "risk": "low"}
    return described | {"files": list(files), "depends_on": list(depends_on)}


def report(*names, status="patched"):
    return answer(tasks=[{"id": name, "status": status, "note": f"Worked on {name}."} for name in names])


def review(**aspects):
    fine = dict.fromkeys(("scope", "api_and_security", "tests", "root_cause", "acceptance"), FINE)
    return answer(**fine | aspects, findings=[], verdict="request_changes" if aspects else "approve")


def classification(action="rollback", category="implementation"):
    return answer(category=category, action=action, reason="It multiplies by 100.", advice="Take off a share.")


def coding(line=RIGHT):
    """Mends the bug with the agent's own tools, and runs the tests."""
    return [
        [use("Read", file_path="/workspace/pricing.py")],
        [
            use("Edit", file_path="/workspace/pricing.py", old_string=BUG, new_string=line),
            use("Write", file_path=f"/workspace/{NEW_TEST}", content=NEW_TEST_TEXT),
            use("Bash", command="python -m pytest -q | tee run.log"),
        ],
        report("T1"),
    ]


class FixingModel:
    """`script` has the turns for each agent, or a function from its prompt to them.

    With `fails_once`, the first attempt's code is wrong. A rejected plan comes back with another title.
    """

    def __init__(self, script_model, *, fails_once=False):
        self.server = script_model()
        self.server.turns_for = self.turns_for
        criteria = {"success_criteria": ["Ten percent off 1000 is 900."], "constraints": [], "non_goals": []}
        candidate = {"path": "/workspace/pricing.py", "role": "Sums prices.", "evidence": BUG, "confidence": 0.9}
        cause = {"claim": "The percent is subtracted as cents.", "evidence": ["pricing.py:6"], "confidence": 0.9}
        told = {
            "background": "Discounts were too small.",
            "root_cause": "Percent was taken for cents.",
            "risks": "None.",
        }
        self.script = {
            "P1": [
                answer(goal="Take off a share.", phenomenon="990", trigger="10", scope="total", risk="low", **criteria)
            ],
            "P2": [[use("Grep", pattern="percent_off")], answer(files=[candidate], test_candidates=[NEW_TEST])],
            "P3": [answer(markdown="# How prices are summed\n\n`total` subtracts at pricing.py:6.")],
            "P4": [answer(hypotheses=[cause | {"verification": "Call it with 10."}])],
            "P5": lambda prompt: [
                answer(tasks=[task("T1", *CHANGED, title="Round down" if "A person rejected" in prompt else "Mend it")])
            ],
            "P6 planner": [answer(orders=[{"task": "T1", "brief": "Start with the test."}])],
            "P6 coder": lambda prompt: coding(WRONG if fails_once and "Attempt 1 failed" not in prompt else RIGHT),
            "P6 reviewer": [answer(problems=[])],
            "P9": [review()],
            "P10": [[use("Read", file_path="/input/review/run/08-test-output.txt")], classification()],
            "P11": [
                answer(title="Take off a percentage", changes=[{"path": p, "what": "Mended."} for p in CHANGED], **told)
            ],
            "Question": [answer(answer="It subtracts the percent as if it were cents.")],
        }
        # Called with the agent's name before each answer. It may block.
        self.on_request = lambda agent: None

    @property
    def messages(self):
        return self.server.messages

    def turns_for(self, asked):
        agent, prompt = agent_of(asked), prompt_of(asked)
        self.on_request(agent)
        return turns(prompt) if callable(turns := self.script[agent]) else turns

    def conversations(self, agent=None):
        """The first request of each."""
        firsts = [each for each in self.messages if all(said["role"] != "assistant" for said in each["messages"])]
        return [each for each in firsts if agent in (None, agent_of(each))]

    def prompts(self, agent):
        return [prompt_of(each) for each in self.conversations(agent)]

    def heard_by(self, agent):
        """All of its last conversation, with what its tools returned."""
        return json.dumps([each for each in self.messages if agent_of(each) == agent][-1]["messages"])


def prompt_of(asked):
    content = asked["messages"][0]["content"]
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def agent_of(asked):
    stage, role = re.search(r"^# (P\d+|Question)\b(?: Code \((\w+))?", prompt_of(asked), re.MULTILINE).groups()
    return f"{stage} {role}" if role else stage


def write_fix(project, line=RIGHT):
    source = (project / "pricing.py").read_text()
    return project.write({"pricing.py": source.replace(BUG, line), NEW_TEST: NEW_TEST_TEXT})


def patch_of(project, line=RIGHT):
    write_fix(project.commit(SHOP), line).git("add", "--all")
    return (project.git("diff", "--cached", "--binary") + "\n").encode()
