// Stored projects, and the form that starts a run.
import { get, me, send } from "./api.js";
import { repositoryFields, runChoices, stageFields, typed } from "./choices.js";
import { button, el, empty, field, form, language, link, say, table } from "./dom.js";
import { runTable } from "./lists.js";
import { heading } from "./parts.js";

// No project's name starts with a dash.
const NEW = "-";
const pathOf = ({ name }) => encodeURIComponent(name);
const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
const startLink = (project) => me.may("submit") && link(`fixes/new/${pathOf(project)}`, say("Start a run", "开始运行"));

export async function projectList({ signal, show }) {
  const projects = await get("fix-projects", signal);
  const title = say("Projects", "项目");
  const row = (each) => [link(`projects/${pathOf(each)}`, each.name), each.git ? el("code", each.git.url) : "–", each.issues.length, startLink(each)];
  show(
    title,
    heading(title, "", [say("A project keeps a repository, and the settings for its runs.", "项目保存仓库地址及其运行设置。")], me.may("approve") && link(`projects/${NEW}`, say("Add a project", "添加项目"))),
    projects.length ? el("section.card", table([say("Name", "名称"), say("Repository", "仓库"), say("Issues", "Issue"), ""], projects.map(row))) : empty(say("No projects yet.", "还没有项目。")),
  );
}

export async function projectPage({ signal, show, redraw }, id) {
  const isNew = id === NEW;
  const [{ settings, defaults }, titles, project, runs] = await Promise.all([
    get("settings/fix", signal),
    get(`fix-stages?lang=${language()}`, signal),
    isNew ? { name: "", issues: [], stages: {} } : get(`fix-projects/${id}`, signal),
    isNew ? [] : get(`fixes?project=${id}`, signal),
  ]);
  const name = el("input", { value: project.name, required: true, readOnly: !isNew });
  const git = repositoryFields(project.git, say("A private one needs a connection, in Settings.", "私有仓库需要先在设置中添加连接。"));
  const issues = el("textarea", { rows: 2, value: project.issues.join("\n") });
  const config = el("textarea", { rows: 3, value: project.config ?? "" });
  const choices = runChoices(project, { publish: "none", ...settings });
  const stages = stageFields(project.stages, defaults.map((each) => ({ ...each, ...given(settings.stages[each.stage] ?? {}) })), titles);
  const save = async () => {
    const saved = { name: typed(name), git: git.read(), issues: issues.value.split(/\s+/).filter(Boolean), config: config.value || null, ...choices.read(), stages: stages.read() };
    if (isNew && (await get("fix-projects")).some((each) => each.name === saved.name)) {
      throw new Error(say("There is a project of that name. Choose another, or edit that one.", "已有同名项目。请换一个名称，或编辑该项目。"));
    }
    await send("PUT", `fix-projects/${pathOf(saved)}`, saved);
    isNew ? (location.hash = `#/projects/${pathOf(saved)}`) : await redraw();
  };
  const remove = () => send("DELETE", `fix-projects/${id}`).then(() => (location.hash = "#/projects"));
  const title = project.name || say("Add a project", "添加项目");
  const fields = el(
    "fieldset",
    { disabled: !me.may("approve") },
    el(
      "section.card",
      field(say("Name", "名称"), name, isNew && say("Letters, digits, dots and dashes, with no spaces.", "字母、数字、点和连字符，不含空格。")),
      git,
      field(say("Issues", "Issue"), issues, say("Links to keep at hand, one on a line.", "常用的 Issue 链接，每行一个。")),
      choices,
      field(say("Configuration", "配置"), config, say("In place of the repository's .fumehood.yaml.", "用于替代仓库中的 .fumehood.yaml。")),
    ),
    stages,
    el("div.actions", el("button.primary", say("Save", "保存")), !isNew && button(say("Remove", "删除"), remove)),
  );
  show(title, heading(title, "", [], !isNew && startLink(project)), runs.length > 0 && runTable(runs), form(save, fields));
}

export async function startPage({ signal, show }, id) {
  const [{ settings }, project] = await Promise.all([get("settings/fix", signal), id ? get(`fix-projects/${id}`, signal) : {}]);
  const issue = el("textarea", { rows: 6, required: true });
  const git = repositoryFields(null, say("Empty means the project's, or else the issue's own.", "留空则使用项目的仓库，其次是 Issue 所在的仓库。"), project.git);
  const choices = runChoices({}, { publish: "none", ...settings, ...given(project) });
  const start = async () => {
    const text = issue.value.trim();
    const asked = { [/^https?:\/\/\S+$/i.test(text) ? "issue" : "document"]: text, project: project.name, git: git.read(), language: language(), ...choices.read() };
    location.hash = `#/fixes/${(await send("POST", "fixes", asked)).id}`;
  };
  const title = say("Start a run", "开始运行");
  show(
    title,
    heading(title, "", [project.name, say("For a folder on your machine, run fumehood fix there.", "本机目录请在其中运行 fumehood fix。")]),
    form(
      start,
      el(
        "section.card",
        field(say("Issue", "Issue"), issue, say("A link to an issue on GitHub or GitLab, or its text.", "GitHub 或 GitLab 的 Issue 链接，或问题的文字描述。")),
        el("div.actions", project.issues?.map((each) => button(each, () => (issue.value = each), { kind: "quiet" }))),
        git,
        choices,
      ),
      el("button.primary", say("Start", "开始")),
    ),
  );
}
