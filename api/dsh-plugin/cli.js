// Runs the `fumehood` command.

import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'

const CONTROLLER = ['FUMEHOOD_SERVER', 'FUMEHOOD_TOKEN']
const MODEL = [
  'FUMEHOOD_MODEL',
  'FUMEHOOD_MODEL_URL',
  'FUMEHOOD_MODEL_KEY',
  'REVIEW_PROVIDER',
  'REVIEW_MODEL',
  'REVIEW_BASE_URL',
  'REVIEW_API_KEY',
  'REVIEW_SYSTEM_PROMPT',
  'REVIEW_AGENT',
  'REVIEW_CUSTOM_CMD',
  'AGICTO_API_KEY',
]
// Windows looks for programs and libraries in the current folder first, so that is never the workspace.
const OWN_FOLDER = fileURLToPath(new URL('.', import.meta.url))
const MAX_OUTPUT = 256 << 20

/** No result could be had. The message is fit for a person, and for the agent. */
export class NotChecked extends Error {}

export class Cli {
  constructor(ctx, command, say) {
    this.ctx = ctx
    this.command = command
    this.say = say
  }

  /** What the command prints. A FAIL is a result; anything that gives none is thrown. */
  async text(words, { signal, input, withModel = false, asPerson = false } = {}) {
    const [program, ...first] = this.command
    const all = [...first, ...(asPerson ? [] : ['--agent']), ...words]
    if (all.some((word) => word.includes('\0'))) throw this.failure('An argument holds a NUL character.')
    const env = await this.#environment(withModel)
    const { error, stdout, stderr } = await new Promise((resolve) => {
      const options = { env, signal, cwd: OWN_FOLDER, maxBuffer: MAX_OUTPUT, windowsHide: true }
      try {
        const child = execFile(program, all, options, (error, stdout, stderr) => resolve({ error, stdout, stderr }))
        // A command that ends before it has read its input says why itself.
        child.stdin.on('error', () => {}).end(input)
      } catch (error) {
        resolve({ error, stdout: '', stderr: '' })
      }
    })
    signal?.throwIfAborted()
    // `run` exits with its command's own code, so only the output tells a result from none.
    if (!error || (typeof error.code === 'number' && stdout)) return stdout.replaceAll('\r\n', '\n')
    if (error.code === 'ENOENT') throw this.failure(`${program} is gone. Run \`fumehood dsh install\` again.`)
    const lines = stderr.split(/\r?\n/).filter((line) => line.trim() && !line.startsWith('»'))
    throw this.failure(
      lines
        .slice(-6)
        .join(' ')
        .replace(/^.*?\bError: /, '') || `It ended with ${error.code ?? error.signal}.`,
    )
  }

  async json(words, options) {
    const text = await this.text(words, options)
    try {
      return JSON.parse(text)
    } catch {
      throw this.failure(`Its answer is not JSON: ${text.slice(0, 200)}`)
    }
  }

  failure(cause) {
    const opening = this.say(
      'Fumehood could not check this, which is not a pass.',
      'Fumehood 未能完成检查，这不代表通过。',
    )
    return new NotChecked(`${opening} ${cause}`, { cause })
  }

  /** DSH loads the project's `.env` too. That could redirect the code or a key, so none of it is passed on. */
  async #environment(withModel) {
    const env = {}
    for (const name of Object.keys(process.env)) {
      const found = this.ctx.launchEnvironment.getFrom(name, ['process', 'user-env'])
      if (found && (withModel || !MODEL.includes(name.toUpperCase()))) env[name] = found.value
    }
    for (const name of withModel ? [...CONTROLLER, ...MODEL] : CONTROLLER) {
      // Headless DSH has no credentials store.
      const found = await this.ctx.get('credentials')?.resolve(name)
      if (found && found.source !== 'project-env') env[name] = found.value
    }
    return { ...env, PYTHONIOENCODING: 'utf-8' }
  }
}
