// Slash commands, for people.

import { NotChecked } from './cli.js'
import { message } from './words.js'

export const LAST_RESULT = 'gate-result'

export function registerCommands(commands, { checks, fixes }, sessions, say) {
  const add = (name, description, hint, run) =>
    commands.register({
      name,
      description,
      ...(hint && { input: { hint } }),
      async handler({ agent, rawInput, signal }) {
        try {
          const { job, text, failed } = await run({ work: sessions.of(agent), agent, input: rawInput.trim(), signal })
          return { kind: failed || job?.verdict === 'FAIL' ? 'error' : 'success', text }
        } catch (error) {
          if (error instanceof NotChecked) return { kind: 'error', text: error.message }
          throw error
        }
      },
    })
  const folder = say('[folder]', '[目录]')

  add('gate', say('Run the quality gate', '运行质量门禁'), '', ({ work, signal }) => checks.gate(work, signal))
  add('test', say('Run the tests in a sandbox', '在沙箱中运行测试'), folder, ({ work, input, signal }) =>
    checks.one('test', work, input, signal),
  )
  add('scan', say('Scan with semgrep', '用 semgrep 扫描'), folder, ({ work, input, signal }) =>
    checks.one('scan', work, input, signal),
  )
  add('review', say('Review the change', '评审变更'), say('[instruction]', '[评审要求]'), ({ work, input, signal }) =>
    checks.review(work, input, signal),
  )
  add('review-models', say("List the provider's models", '列出服务商的模型'), '', ({ signal }) => checks.models(signal))
  add('apidiff', say('Compare the API before and after', '对比变更前后的 API'), '', ({ work, signal }) =>
    checks.apiDiff(work, signal),
  )
  add(
    'api-round',
    say('Start an API round, or send the open one to the agent', '开始 API 轮次，或将当前轮次发给智能体'),
    say('[goal of a new round]', '[新轮次的目标]'),
    async ({ work, agent, input, signal }) => {
      const round = await (input ? checks.startRound(work, input, signal) : checks.round(work, signal))
      if (!round)
        throw new NotChecked(say('No round is open. Give a goal to start one.', '没有进行中的轮次。请给出目标以开始。'))
      agent.followup(message(await checks.request(work, round, signal)))
      return { text: say(`Round ${round.id} was sent to the agent.`, `轮次 ${round.id} 已发给智能体。`) }
    },
  )
  const issue = say('link | file | text', '链接 | 文件 | 描述')
  add('fix', say('Take an issue to a pull request', '从 Issue 到 PR'), issue, ({ work, input, signal }) => {
    if (!input) throw new NotChecked(say('Give a link, a file or some text.', '请给出链接、文件或描述。'))
    return fixes.start(work, { issue: input, wait: 0 }, signal)
  })
  add('fix-status', say('Show a run', '查看运行'), '[ID]', ({ work, input, signal }) =>
    fixes.status(work, { run_id: input, wait: 0 }, signal),
  )
  add(
    'fix-task',
    say("Send a run's task package to the agent", '将运行的任务包发给智能体'),
    '[ID]',
    async ({ work, agent, input, signal }) => {
      const { text } = await fixes.task(work, { run_id: input }, signal)
      agent.followup(message(`${say('This is from the tool fix_task.', '以下内容来自 fix_task 工具。')}\n\n${text}`))
      return { text: say(`The task of run ${work.run} was sent to the agent.`, `运行 ${work.run} 的任务已发给智能体。`) }
    },
  )
  add(LAST_RESULT, say("Show the gate's last result", '显示门禁的最近结果'), '', ({ work }) => {
    if (!work.notice) throw new NotChecked(say('The gate has not run yet.', '门禁尚未运行。'))
    return work.notice
  })
  add(
    'gate-reset',
    say('Compare later work with the folder as it is now', '以当前状态作为之后变更的基线'),
    '',
    ({ work }) => {
      work.settle()
      work.rules = undefined
      return {
        text: say('Later work is compared with the folder as it is then.', '之后的变更将与届时的目录状态比较。'),
      }
    },
  )
}
