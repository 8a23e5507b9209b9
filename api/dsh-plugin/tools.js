// The agent's tools.

import { NotChecked } from './cli.js'

const text = (description) => ({ type: 'string', description })
const number = (description) => ({ type: 'number', description })
const RUN = text("The run's id.")
const OFFSET = number('The character to start from.')
const FOLDER = text('A folder: absolute, or relative to the workspace.')

const TOOLS = {
  code_scan: {
    description: 'Scan a folder with semgrep in a sandbox. Gives findings by file, with severity, line, rule and fix.',
    properties: { path: FOLDER },
    required: ['path'],
    run: ({ checks }, work, { path }, signal) => checks.one('scan', work, path, signal),
  },
  code_review: {
    description:
      'Have another model review the change, read-only, and save its report. It costs money and takes minutes.',
    properties: { instruction: text('What the review should pay attention to.') },
    run: ({ checks }, work, { instruction }, signal) => checks.review(work, instruction, signal),
  },
  run_tests: {
    description:
      "Run the project's tests in a sandbox, which installs their dependencies. Tells new failures from old.",
    properties: { path: FOLDER },
    run: ({ checks }, work, { path }, signal) => checks.one('test', work, path, signal),
  },
  api_diff: {
    description:
      'Start the backend before and after your change, call its endpoints, and show how the replies differ. ' +
      "If an API round is open, this reruns it and gives a person's feedback. Only a person can accept a difference.",
    run: ({ checks }, work, _, signal) => checks.apiDiff(work, signal),
  },
  quality_gate: {
    description: 'Run every check that applies to your change, and get PASS, WARN or FAIL with the evidence.',
    run: ({ checks }, work, _, signal) => checks.gate(work, signal),
  },
  sandbox_run: {
    description:
      "Run a command in a throwaway Linux container, on a copy of the workspace with the project's dependencies. " +
      'It has no network, and what it writes is discarded.',
    properties: { command: text('For sh.'), timeout: number('In seconds.') },
    required: ['command'],
    run: ({ checks }, work, { command, timeout }, signal) => checks.run(work, command, timeout, signal),
  },
  fix_start: {
    description:
      "Take an issue to a tested change and a pull request's description, in stages that a person approves. " +
      'It works on a copy of the workspace, costs money and takes minutes.',
    properties: {
      issue: text("A link to an issue on GitHub or GitLab, the path of a .md or .txt file, or the issue's text."),
      coder: { ...text('With dsh, you write the code yourself.'), enum: ['builtin', 'claude', 'dsh'] },
      git: text('A repository to clone, in place of the workspace.'),
      ref: text('With git: the branch, tag or commit.'),
      project: text('A stored project whose settings apply.'),
    },
    required: ['issue'],
    run: ({ fixes }, ...given) => fixes.start(...given),
  },
  fix_status: {
    description: 'Wait while a run is running, then give its stages, their artifacts and the next step.',
    properties: { run_id: RUN, wait: number('At most this many seconds, up to 240.') },
    required: ['run_id'],
    run: ({ fixes }, ...given) => fixes.status(...given),
  },
  fix_artifact: {
    description: 'Read an artifact that fix_status names.',
    properties: { run_id: RUN, name: text("The artifact's name."), offset: OFFSET },
    required: ['run_id', 'name'],
    run: ({ fixes }, ...given) => fixes.artifact(...given),
  },
  fix_task: {
    description: 'Read the task package of a run that has handed its coding off to you.',
    properties: { run_id: RUN, offset: OFFSET },
    required: ['run_id'],
    run: ({ fixes }, ...given) => fixes.task(...given),
  },
  fix_hand_back: {
    description:
      'Give a run its change, to be tested and reviewed. Without a patch, the change is all in which the workspace ' +
      "now differs from the run's source.",
    properties: {
      run_id: RUN,
      patch: text("A unified diff against the run's source."),
      summary: text('What you did.'),
    },
    required: ['run_id'],
    run: ({ fixes }, ...given) => fixes.handBack(...given),
  },
}
export const TOOL_NAMES = Object.keys(TOOLS)

export function registerTools(ctx, actions, sessions, say) {
  for (const [name, { description, properties = {}, required = [], run }] of Object.entries(TOOLS)) {
    if (ctx.tools.get(name)) {
      const advice = say('Another plugin has this tool. Remove that plugin.', '另一个插件已提供此工具。请移除该插件。')
      process.stderr.write(`fumehood: ${name}: ${advice}\n`)
      continue
    }
    ctx.tools.register({
      name,
      description,
      parameters: { type: 'object', properties, required, additionalProperties: false },
      output: { schema: { type: 'string' }, render: (_, report) => [{ type: 'text', text: report }] },
      async execute(given, { agent, signal }) {
        const values = checked(name, given, properties, required)
        try {
          return (await run(actions, sessions.of(agent), values, signal)).text
        } catch (error) {
          if (error instanceof NotChecked) return error.message
          throw error
        }
      },
    })
  }
}

/** DSH does not hold a model to a plain schema. Models send null for what they leave out. */
function checked(tool, given, properties, required) {
  const values = Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== null))
  for (const name of new Set([...required, ...Object.keys(values)])) {
    if (!Object.hasOwn(properties, name)) throw new Error(`${tool} has no argument ${name}. Leave it out.`)
    const { type } = properties[name]
    if (typeof values[name] !== type) throw new Error(`${tool} needs ${name}, as a ${type}.`)
  }
  return values
}
