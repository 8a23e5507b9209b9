rules:
  - id: javascript.command-injection
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data reaches a shell command, or chooses the program to run.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '(?i)[\w.]*(quote|escape)'}]
    pattern-sinks:
      - patterns:
          - pattern: $F($X, ...)
          - metavariable-regex:
              metavariable: $F
              regex: (?x)((cp|child_?[pP]rocess|shell(js)?|require\(.(node:)?child_process.\)|execa)\.)?
                (exec(File)?(Sync|Async|Promise)?|spawn(Sync)?|execa(Command)?(Sync)?)$
          - *x
      - patterns:
          - pattern-either:
              - pattern: child_process.exec($X, ...)
              - pattern: child_process.execSync($X, ...)
              - pattern: '$RUN($_, $X, {..., shell: true, ...}, ...)'
              - pattern: $RUN("=~/^(.*\/)?((ba|z)?sh|cmd)$/", ["=~/^[-\/]c$/", $X, ...], ...)
          - *x
    metadata:
      cwe: CWE-78
      fix: Use execFile or spawn with a fixed program, an array of arguments and no shell.
      zh: {message: 请求数据进入了 shell 命令，或决定了要运行的程序。, fix: 使用 execFile 或 spawn，固定程序、传入参数数组且不经过 shell。}
      examples:
        match:
          - "app.get('/', (req, res) => { const {host} = req.query; cp.exec(`ping ${host}`) })"
          - "app.get('/', ({query}, res) => spawn('sh', ['-c', query.c]))"
          - {name: a.ts, code: "class A { @Get() ping(@Query('h') h: string) { execSync('ping ' + h) } }"}
          - "const resolvers = {ping: (parent, args) => exec('ping ' + args.host)}"
          - "io.on('connection', socket => socket.on('ping', host => exec('ping ' + host)))"
          - "const {exec: run} = require('child_process')\nrun(event.queryStringParameters.c)"
          - {name: route.ts, code: "export async function POST(request: Request) { const b = await request.json(); exec(b.c) }"}
        clean:
          - "execFile('ping', [req.query.host])"
          - "/a+/.exec(req.query.q)"
          - "exec('kill ' + Number(req.query.pid))"
          - "function f(req) { const c = req.query.c; if (!JOBS.includes(c)) return; exec(c) }"

  - id: javascript.code-injection
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data is run as JavaScript, or chooses the module to load.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: eval($X)
              - pattern: new Function(..., $X, ...)
              - pattern: Function(..., $X, ...)
              - pattern: new vm.Script($X, ...)
              - pattern: require($X)
              - pattern: import($X)
              - patterns:
                  - pattern: $F($X, ...)
                  - metavariable-regex: {metavariable: $F, regex: '(\w+\.)?(runIn(New|This)?Context|compileFunction|safeEval)$|vm\.run$|math(js)?\.eval$'}
          - *x
    metadata:
      cwe: CWE-94
      fix: Parse the value with JSON.parse, or look it up in a fixed table. The vm module is no sandbox.
      zh: {message: 请求数据被当作 JavaScript 执行，或决定了要加载的模块。, fix: 用 JSON.parse 解析该值，或在固定的表中查找；vm 模块不是沙箱。}
      examples:
        match: ["eval(req.body.sum)", "vm.runInNewContext(ctx.request.body.code)"]
        clean: ["JSON.parse(req.body.sum)", "require(PLUGINS[req.query.name])"]

  - id: javascript.sql-injection
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data becomes part of the text of an SQL statement.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      # Escaping, tagged templates and query objects keep values apart from the text.
      - exact: true
        patterns:
          - pattern: $F(...)
          - metavariable-regex: {metavariable: $F, regex: '(?i)([\w.]*\.)?(escape\w*|format|sql)$'}
      - pattern: '{..., values: $VALUES, ...}'
      - pattern: '{..., variables: $VALUES, ...}'
      - pattern: '{..., where: $VALUES, ...}'
    pattern-sinks:
      - patterns:
          - pattern: $DB.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(query|execute|exec|raw|unsafe|prepare|literal|any|one|oneOrNone|none)$'}
          - metavariable-regex: {metavariable: $DB, regex: '(?is).*(db|database|con|conn|connection|client|pool|sql\w*|sequelize|knex|pg|tr?x|manager|source|runner|repo\w*|request\(\))(\.promise\(\))?$'}
          - metavariable-regex: {metavariable: $X, regex: '(?!\{)'}
          - *x
      - patterns:
          - pattern: $DB.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '((where|orWhere|having|orderBy|groupBy|join)Raw|\$(query|execute)RawUnsafe)$'}
          - *x
      # These names are common, so the text must look like SQL.
      - patterns:
          - pattern: $DB.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(all|get|run|each|query|(andW|orW|w)here)$'}
          - metavariable-regex: {metavariable: $X, regex: '(?is)[`"'']\s*(select|insert|update|delete)\s|[`"''][\w.]+ *(=|like) |sql\w*$'}
          - *x
    metadata:
      cwe: CWE-89
      fix: Keep the statement constant and pass values as bound parameters.
      zh: {message: 请求数据成为了 SQL 语句文本的一部分。, fix: 保持语句为常量，并通过绑定参数传值。}
      examples:
        match:
          - "const q = `select * from t where a = ${req.query.a}`; pool.query(q)"
          - "prisma.$queryRawUnsafe('select * from t where a = ' + req.params.a)"
          - "db.get('SELECT * FROM t WHERE a = ' + req.params.a, done)"
        clean:
          - "pool.query('select * from t where a = ?', [req.query.a])"
          - "const q = {text: 'select $1', values: [req.query.a]}; pool.query(q)"
          - "db.execute(sql`select * from t where a = ${req.query.a}`)"
          - "db.get(req.params.key)"

  - id: javascript.nosql-injection
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data shapes a MongoDB query, so it can bring its own operators.
    mode: taint
    options: {taint_assume_safe_functions: true}
    pattern-sources:
      - patterns:
          - pattern-either: [pattern: req.$A, pattern: request.$A, pattern: ctx.request.$A, pattern: JSON.parse(req.$A.$_)]
          - metavariable-regex: {metavariable: $A, regex: '(body|query)$'}
    pattern-sanitizers: [pattern: '{$eq: $_}', pattern: '{..., where: $_, ...}', pattern: '`...`', pattern: $_.toString()]
    pattern-sinks:
      - patterns:
          - pattern: $COLLECTION.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(find|findOne(And\w+)?|update|remove|(update|delete)(One|Many)|countDocuments)$'}
          - metavariable-regex: {metavariable: $X, regex: '(?s)(?!function|.*=>)'}
          # With one argument, these take the new values and no filter.
          - pattern-not: $COLLECTION.update($X)
          - *x
    metadata:
      cwe: CWE-943
      fix: Convert each value with String, or wrap it in an equality operator.
      zh: {message: 请求数据决定了 MongoDB 查询的结构，可以夹带操作符。, fix: 用 String 转换每个值，或用相等操作符包裹。}
      examples:
        match: ["User.findOne({name: req.body.name, password: req.body.password})"]
        clean: ["User.findOne({name: String(req.body.name)})", "users.find(u => u.name === req.body.name)"]

  - id: javascript.template-injection
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data is compiled as a template, which lets it run code on the server.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern: $ENGINE.$F($X, ...)
          - metavariable-regex: {metavariable: $ENGINE, regex: '(?i)(ejs|pug|jade|handlebars|hbs|nunjucks|dot|_|lodash|eta|swig|twig)$'}
          - metavariable-regex: {metavariable: $F, regex: '(compile|render|renderString|template)$'}
          - *x
    metadata:
      cwe: CWE-1336
      fix: Keep the template constant and pass the value as a template variable.
      zh: {message: 请求数据被当作模板编译，可借此在服务器上执行代码。, fix: 保持模板为常量，把该值作为模板变量传入。}
      examples:
        match: ["ejs.render('Hi ' + req.query.name)"]
        clean: ["ejs.render('Hi <%= name %>', {name: req.query.name})"]

  - id: javascript.query-language-injection
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data becomes part of an XPath expression or an LDAP filter.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *harmless
      - *checked
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '(?i)[\w.]*escape'}]
      - pattern: new $FILTER({...})
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: xpath.$F($X, ...)
              - patterns:
                  - pattern: $LDAP.search($_, $X, ...)
                  - metavariable-regex: {metavariable: $LDAP, regex: '(?i).*ldap|client$'}
          - *x
    metadata:
      cwe: CWE-943
      fix: Use XPath variables or the LDAP library's filter objects.
      zh: {message: 请求数据成为了 XPath 表达式或 LDAP 过滤器的一部分。, fix: 使用 XPath 变量或 LDAP 库的过滤器对象。}
      examples:
        match: ["xpath.select(`//u[@id=${req.query.id}]`, doc)", "ldap.search(BASE, {filter: `(uid=${req.query.u})`}, done)"]
        clean: ["xpath.select('//u', parse(req.body))"]

  - id: javascript.request-deserialization
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data is deserialised in a format that can run code.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sinks:
      - patterns:
          - pattern: $F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(\w*[sS]erialize\.)?unserialize$|funcster\.deepDeserialize$|cryo\.parse$'}
          - *x
    metadata:
      cwe: CWE-502
      fix: Use JSON.parse.
      zh: {message: 请求数据以能够执行代码的格式被反序列化。, fix: 改用 JSON.parse。}
      examples:
        match: ["serialize.unserialize(Buffer.from(req.cookies.p, 'base64').toString())"]
        clean: ["JSON.parse(req.cookies.p)"]

  - id: javascript.regex-injection
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data is compiled as a regular expression, which can stall the process.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *harmless
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '(?i).*(escape|\.replace)'}]
    pattern-sinks:
      - patterns: [pattern-either: [pattern: 'new RegExp($X, ...)', pattern: 'RegExp($X, ...)'], *x]
    metadata:
      cwe: CWE-1333
      fix: Escape the value first, or search with includes.
      zh: {message: 请求数据被编译为正则表达式，可能使进程卡死。, fix: 先转义该值，或改用 includes 查找。}
      examples:
        match: ["new RegExp(req.query.q, 'i')"]
        clean: ["new RegExp(escapeRegExp(req.query.q))"]

  - id: javascript.prototype-pollution
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data chooses a nested property to write, so it can change Object.prototype.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $OBJECT[$X][$_] = $VALUE
              - pattern: _.set($OBJECT, $X, ...)
              - patterns:
                  - pattern: $F($OBJECT, ..., $X, ...)
                  - metavariable-regex: {metavariable: $F, regex: '((_|lodash)\.)?(merge(With|Deep)?|defaultsDeep|deep(Merge|Extend))$'}
          - *x
    metadata:
      cwe: CWE-1321
      fix: Use a Map, or copy only the keys that you expect.
      zh: {message: 请求数据决定了要写入的嵌套属性，可以篡改 Object.prototype。, fix: 改用 Map，或只复制预期的键。}
      examples:
        match: ["_.merge(settings, req.body)", "users[req.params.id][req.body.key] = req.body.value"]
        clean: ["users[0].name = req.body.name"]
