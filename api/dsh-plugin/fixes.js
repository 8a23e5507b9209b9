// Runs of `fumehood fix`, as the tools and the commands share them. Each gives `{ text }`. Only a person passes a gate.

import path from 'node:path'

import { NotChecked } from './cli.js'

const WAIT_SECONDS = 120
const LINK = /^https?:\/\/\S+$/i
const DOCUMENT = /^[^\n]*\.(md|markdown|txt|rst)$/i

export class Fixes {
  constructor(cli, settings, say) {
    this.cli = cli
    this.language = settings.language
    this.say = say
  }

  /** `issue` is a link, a document's path, or the issue's text. */
  async start(work, { issue, git, wait, ...chosen }, signal) {
    const given = Object.entries({ ...(git ? { git } : { root: work.root }), ...chosen, lang: this.language })
    const words = ['fix', 'start', '--detach', '--json', ...given.map(([name, value]) => `--${name}=${value}`), '--']
    const text = issue.trim()
    const named = LINK.test(text) ? text : DOCUMENT.test(text) && path.resolve(work.root, text)
    const run = await this.cli.json([...words, named || '-'], { signal, input: text, withModel: true }).catch(plainly)
    return this.status(work, { run_id: run.id, wait }, signal)
  }

  status(work, { run_id, wait = WAIT_SECONDS }, signal) {
    return this.#brief(work, run_id, [`--wait=${wait}`], signal)
  }

  artifact(work, { run_id, name, offset = 0 }, signal) {
    return this.#brief(work, run_id, [`--artifact=${name}`, `--offset=${offset}`], signal)
  }

  task(work, { run_id, offset = 0 }, signal) {
    return this.#brief(work, run_id, ['--task', `--offset=${offset}`], signal)
  }

  async handBack(work, { run_id, patch, summary = '' }, signal) {
    const words = ['fix', 'hand-back', '--detach', '--json', `--root=${work.root}`, `--summary=${summary}`]
    await this.cli.json([...words, '--', run_id, ...(patch ? ['-'] : [])], { signal, input: patch }).catch(plainly)
    return this.status(work, { run_id }, signal)
  }

  /** With no id, it is the run that this conversation last used. */
  async #brief(work, id, options, signal) {
    if (!(id ||= work.run)) throw new NotChecked(this.say("Give the run's id.", '请给出运行的 ID。'))
    const text = await this.cli.text(['fix-brief', ...options, '--', id], { signal }).catch(plainly)
    Object.assign(work, { run: id, page: `--fix=${id}` })
    return { text }
  }
}

/** No check was asked for, so the cause is all that there is to say. */
function plainly(error) {
  throw error instanceof NotChecked ? new NotChecked(error.cause) : error
}
