"""A run of `fumehood fix`, worded for an agent. The MCP tools and the DSH plugin share it, and their tools' names."""

from fumehood_runner.fix.model import TASK_PACKAGE, TITLES, Run
from fumehood_runner.reports.parts import Words
from fumehood_runner.text import inert, one_line

# DSH cuts an answer at about 50 KB, and a Chinese character takes three bytes.
_PAGE_CHARACTERS = 15_000
_MAX_NAMED = 20


def run_brief(run: Run, page: str | None = None) -> str:
    """It leaves out the gate's digest, which only a person has a use for."""
    say = Words(run.language)
    lines = [f"# {say('Run', '运行')} {run.id}: {run.state}, {run.stage}", "", run.title, ""]
    for stage in run.stages:
        if stage.state != "pending":
            names = ", ".join(each.name for each in stage.artifacts[:_MAX_NAMED])
            lines.append(
                f"- {stage.id} {say(*TITLES[stage.id])}: {stage.state}. {stage.summary} {names and f'[{names}]'}"
            )
    lines += [f"- {each.name}: {'PASS' if each.passed else 'FAIL'}. {one_line(each.reason)}" for each in run.evaluation]
    pushed = say.pair(say("Pushed", "已推送"), run.publication.url or run.publication.branch) if run.publication else ""
    told = (run.problem, run.gate.warning if run.gate else "", pushed, _next_step(run, say))
    lines += [
        "",
        *filter(None, told),
        say.pair(say("For a person", "供用户查看"), page or f"fumehood fix show {run.id}"),
    ]
    return inert("\n".join(line.rstrip() for line in lines))


def artifact_page(name: str, content: bytes, offset: int) -> str:
    text = inert(content.decode(errors="replace"))
    start = min(offset, len(text))
    end = min(start + _PAGE_CHARACTERS, len(text))
    if end < len(text):
        return f"{text[start:end]}\n[That is {end} of {len(text)} characters. Call again with offset={end}.]"
    return text[start:] + ("\nHere, the tool fix_hand_back sends the change." if name == TASK_PACKAGE else "")


def _next_step(run: Run, say: Words) -> str:
    steps = {
        "running": ("It has no result yet. Call fix_status to wait.", "尚无结果。请调用 fix_status 等待。"),
        "waiting": (
            "Only a person can approve or reject. Tell the user, and call fix_status once they have.",
            "只有用户可以通过或驳回。请告知用户，待其复核后再调用 fix_status。",
        ),
        "handed_off": (
            "The code is yours to write. Call fix_task for the task, make the change, then call fix_hand_back.",
            "编码由你完成。请调用 fix_task 获取任务，完成变更后调用 fix_hand_back。",
        ),
        "done": (
            f"The user can take the change with `fumehood fix apply {run.id}`.",
            f"用户可以运行 `fumehood fix apply {run.id}` 取用该变更。",
        ),
    }
    return say(*steps.get(run.state, ("It did not finish. Tell the user why.", "运行未完成。请把原因告知用户。")))
