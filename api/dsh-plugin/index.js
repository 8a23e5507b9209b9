// Fumehood as a DSH plugin. Every check is a call of the CLI; nothing from a workspace runs here.

import { readFileSync } from 'node:fs'

import { Checks } from './checks.js'
import { Cli } from './cli.js'
import { registerCommands } from './commands.js'
import { Fixes } from './fixes.js'
import { Gate } from './gate.js'
import { Sessions } from './sessions.js'
import { registerTools } from './tools.js'
import { registerPage } from './web.js'
import { wordsIn } from './words.js'

export const name = 'fumehood'
export const inject = ['tools', 'agents', 'commands', 'launchEnvironment']

export function apply(ctx, config) {
  // `fumehood dsh install` writes this file. It is not in the patch, whose config a profile's own would replace whole.
  const installed = JSON.parse(readFileSync(new URL('installed.json', import.meta.url), 'utf8'))
  const settings = { ...installed, ...config }
  const say = wordsIn(settings.language)
  const cli = new Cli(ctx, settings.command, say)
  const sessions = new Sessions(ctx.agents)
  const checks = new Checks(cli, settings, say)
  const actions = { checks, fixes: new Fixes(cli, settings, say) }
  const gate = new Gate(ctx.commands, checks, sessions, say)

  ctx.on('tools/pre-execute', async (exec, next) => {
    await gate.beforeTool(exec)
    return next()
  })
  ctx.on('agent/turn-stopping', (stopping) => gate.beforeStop(stopping))
  registerTools(ctx, actions, sessions, say)
  registerCommands(ctx.commands, actions, sessions, say)
  if (installed.webButton) ctx.inject(['connection'], (web) => registerPage(web, checks, sessions))
}
