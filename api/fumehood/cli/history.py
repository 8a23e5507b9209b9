"""Commands about jobs that exist. With no JOB, each means the newest."""

import click

from fumehood_runner.errors import NotFound
from fumehood_runner.reports.formats import FORMATS
from fumehood_runner.results import Job, Language

from ..client.client import Client
from . import options
from .results import format_of, print_list, print_result, save_artifacts

_job = click.argument("job_id", metavar="[JOB]", required=False)


def _open(server: str | None, job_id: str | None) -> tuple[Client, str]:
    client = Client(server)
    if not job_id and not (job_id := next((job.id for job in client.jobs(1)), None)):
        raise NotFound("There are no jobs yet. Start one with `fumehood check`.")
    return client, job_id


@click.command()
@options.limit
@options.as_json
@options.server
def jobs(limit: int, as_json: bool, server: str | None) -> None:
    """List jobs, the newest first."""
    print_list(Client(server).jobs(limit), _job_line, as_json=as_json)


def _job_line(job: Job) -> str:
    outcome = job.verdict if job.state == "finished" else job.state
    summaries = "; ".join(f"{check.kind}: {check.summary[:60]}" for check in job.checks)
    return f"{job.id}  {job.created[:19]}Z  {outcome:9}  {job.project}  {summaries}"


@click.command()
@_job
@click.option("--open", "in_browser", is_flag=True, help="Open its page in a browser, signed in.")
@click.option("--wait", is_flag=True, help="Wait for the job to end.")
@click.option("--out", metavar="FOLDER", help="Save the job's artifacts here.")
@options.language
@options.as_json
@options.server
def show(
    job_id: str | None,
    in_browser: bool,
    wait: bool,
    out: str | None,
    language: Language,
    as_json: bool,
    server: str | None,
) -> None:
    """Show a job's result."""
    if in_browser:
        address = Client(server).link(f"jobs/{job_id}" if job_id else "", sign_in=True)
        click.echo(f"Opening {address}\nThe address signs in once, within two minutes.")
        click.launch(address)
        return
    client, job_id = _open(server, job_id)
    job = client.wait(job_id) if wait else client.job(job_id)
    if job.done or as_json:
        print_result(job, language, as_json=as_json)
    else:
        click.echo(f"Job {job.id} is {job.state}. Follow it with `fumehood logs --follow {job.id}`.")
    if out:
        save_artifacts(client, job, out)


@click.command()
@_job
@click.option("--follow", "-f", is_flag=True, help="Go on until the job ends.")
@options.server
def logs(job_id: str | None, follow: bool, server: str | None) -> None:
    """Print a job's whole log, installs included."""
    client, job_id = _open(server, job_id)
    for event in client.events(job_id, follow=follow):
        click.echo(event.line, nl=False)


@click.command()
@_job
@options.as_json
@options.server
def cancel(job_id: str | None, as_json: bool, server: str | None) -> None:
    """Stop a job."""
    client, job_id = _open(server, job_id)
    job = client.cancel(job_id)
    if as_json:
        print_result(job, "en", as_json=True)
    else:
        click.echo(f"Job {job.id} is {job.state}.")


@click.command()
@_job
@click.option("--format", "format_name", type=click.Choice(list(FORMATS), case_sensitive=False), help="[default: text]")
@options.report_file
@options.language
@options.as_json
@options.server
def report(
    job_id: str | None,
    format_name: str | None,
    report_file: str | None,
    language: Language,
    as_json: bool,
    server: str | None,
) -> None:
    """Print or save a job's report."""
    chosen = format_name or ("json" if as_json else format_of(report_file) if report_file else "text")
    client, job_id = _open(server, job_id)
    text = client.report(job_id, chosen, language)
    if report_file:
        client.save(report_file, text.encode())
    else:
        # A file format is UTF-8 whatever the console is.
        click.echo(text if chosen == "text" else text.encode(), nl=False)


@click.command()
@_job
@click.option("--round", "round_id", metavar="ID", help="An API-diff round's page, in place of a job's.")
@click.option("--fix", "run_id", metavar="RUN", help="The page of a run of `fumehood fix`.")
@click.option("--sign-in", is_flag=True, help="Make it sign in, once, whoever opens it. Never give that to an agent.")
@click.option("--embed-in", metavar="ORIGIN", help="With --sign-in: let this origin show the page in a frame.")
@options.server
def link(
    job_id: str | None,
    round_id: str | None,
    run_id: str | None,
    sign_in: bool,
    embed_in: str | None,
    server: str | None,
) -> None:
    """Print the address of a job's page, or with no JOB of the list."""
    named = {"fixes": run_id, "rounds": round_id, "jobs": job_id}
    page = next((f"{section}/{name}" for section, name in named.items() if name), "")
    click.echo(Client(server).link(page, sign_in=sign_in, embed_in=embed_in))


COMMANDS = [jobs, show, link, logs, cancel, report]
