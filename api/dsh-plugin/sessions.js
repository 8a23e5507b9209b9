// What the plugin remembers of each conversation, for as long as DSH keeps it open.

class Work {
  /** Whether a tool that can write has run since the gate last looked. */
  touched = false
  /** A promise of the snapshot from before the agent's unsettled work, or of null if none could be taken. */
  baseline = undefined
  /** The gate's newest result, which holds for as long as the folder stays the same. */
  evidence = undefined
  /** The project's `agent` configuration, which comes with each job. */
  rules = undefined
  repairs = undefined
  /** Subagents that have used a tool that can write. */
  writers = new Set()
  /** Resolves when the gate is not running. */
  judging = undefined
  /** What the gate last told the user. */
  notice = undefined
  /** What DSH Web's panel shows, as an argument of `fumehood link`. */
  page = undefined
  /** The id of the run of `fumehood fix` that was last used. */
  run = undefined
  hasRound = false
  sentFeedback = undefined

  constructor(root) {
    this.root = root
  }

  /** The folder as it is now becomes the state that later work is compared with. */
  settle() {
    this.baseline = this.evidence = undefined
  }
}

export class Sessions {
  #works = new WeakMap()

  constructor(agents) {
    this.agents = agents
  }

  /** A subagent's work is its parent's. */
  of(agent) {
    const { header } = agent.session
    const parent = isSubagent(agent) && this.agents.get(header.parentSession)
    if (parent) return this.of(parent)
    if (!this.#works.has(agent.session)) this.#works.set(agent.session, new Work(header.cwd ?? process.cwd()))
    return this.#works.get(agent.session)
  }

  find(sessionId) {
    const agent = this.agents.get(sessionId)
    return agent && this.of(agent)
  }
}

export function isSubagent(agent) {
  return agent.session.header.origin === 'subagent'
}
