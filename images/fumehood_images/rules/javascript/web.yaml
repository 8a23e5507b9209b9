rules:
  - id: javascript.path-traversal
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data chooses a file path, so it can reach files outside the intended folder.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '(?i)[\w.]*(basename|extname|saniti[sz]e|slug|safe)'}]
      # Upload middleware picks these names itself.
      - patterns:
          - pattern: $UPLOAD.$A
          - metavariable-regex: {metavariable: $UPLOAD, regex: '(?i).*file'}
          - metavariable-regex: {metavariable: $A, regex: '(path|filepath|tempFilePath|destination)$'}
      - pattern: req.file.filename
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: $X.startsWith(...)
              - pattern: $X.includes("=~/\.\.|\//")
              - pattern: $X.indexOf(...)
              - pattern: path.relative($_, $X)
          - *x
    pattern-sinks:
      - patterns:
          - pattern: $F($X, ...)
          - metavariable-regex:
              metavariable: $F
              regex: (?x)((fs\w*(\.promises)?|require\(.(node:)?fs.\))\.(open|rm|rmdir|mkdir|rename|copyFile|cp|chmod|remove)
                |([\w.]+\.|require\(.(node:)?fs.\)\.)?((read|write|append)File|create(Read|Write)Stream|readdir|unlink))(Sync)?$
          - *x
      - patterns:
          - pattern-either:
              - pattern: res.sendFile($X, ...)
              - pattern: res.sendfile($X, ...)
              - pattern: res.download($X, ...)
              - pattern: $UPLOAD.mv($X, ...)
              - pattern: fs.rename($_, $X, ...)
              - pattern: fs.renameSync($_, $X)
          - pattern-not: 'res.$_(..., {..., root: $ROOT, ...}, ...)'
          - *x
    metadata:
      cwe: CWE-22
      fix: Use path.basename or the root option of sendFile, or resolve the path and check that it stays in the folder.
      zh: {message: 请求数据决定了文件路径，可以访问预期目录之外的文件。, fix: 使用 path.basename 或 sendFile 的 root 选项，或解析路径后确认它仍在该目录内。}
      examples:
        match: ["fs.readFile(path.join(ROOT, req.params.name), done)", "res.sendFile(ROOT + req.query.f)"]
        clean:
          - "res.sendFile(req.query.f, {root: ROOT})"
          - "fs.unlinkSync(req.file.path)"
          - "function f(req) { const p = path.resolve(ROOT, req.query.f); if (p.startsWith(ROOT)) fs.readFileSync(p) }"

  - id: javascript.ssrf
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data chooses the address that the server fetches.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *harmless
      - *checked
      # Text after a fixed host cannot change the host.
      - &fixed-host
        pattern-either:
          - pattern-regex: '`(https?://[\w.:-]+[/?]|/\w|\$\{[\w.]*([A-Z]{3}|[bB]ase|api)\w*\}/)[^`]*`'
          - patterns:
              - pattern: $A + $B
              - metavariable-regex: {metavariable: $A, regex: '["''](https?://[\w.:-]+[/?]|/\w)|[\w.]*([A-Z]{3}|base|api)\w*( |$)'}
          - pattern-regex: '`https?://[^/`]+/\K[^`]+'
          - pattern: encodeURIComponent(...)
          - pattern: new URL("...", ...)
      - &host-checked {by-side-effect: true, patterns: [pattern: $ALLOWED.$_($X.hostname), *x]}
      # A service worker or a client passing on its own request.
      - pattern: fetch(req.url, ...)
    pattern-sinks:
      - patterns:
          - pattern: $F($X, ...)
          - metavariable-regex:
              metavariable: $F
              regex: (?x)(fetch|nodeFetch|page\.goto|(axios|got|ky|needle|request|superagent|undici|https?|this\.httpService)
                (\.(get|post|put|patch|delete|head|request|stream))?)$
          - metavariable-regex: {metavariable: $X, regex: '(?!\{|\w*([oO]pt(ion)?s|[cC]onfig)$)'}
          - *x
      # These also match when the module is imported under another name.
      - patterns:
          - pattern-either: [pattern: 'axios.$F($X, ...)', pattern: 'got.$F($X, ...)', pattern: 'https.$F($X, ...)']
          - metavariable-regex: {metavariable: $F, regex: '(get|post|put|patch|delete)$'}
          - metavariable-regex: {metavariable: $X, regex: '(?!\{|\w*[oO]pt(ion)?s$)'}
          - *x
      - patterns:
          - pattern: '$F({..., $KEY: $X, ...}, ...)'
          - metavariable-regex: {metavariable: $F, regex: '(axios|got|request|https?)(\.(get|post|request))?$'}
          - metavariable-regex: {metavariable: $KEY, regex: '(url|uri|baseURL|host|hostname)$'}
          - *x
    metadata:
      cwe: CWE-918
      fix: Keep the scheme and host fixed, or check the host against an allow-list.
      zh: {message: 请求数据决定了服务器要访问的地址。, fix: 固定协议和主机，或按允许列表检查主机。}
      examples:
        match:
          - "fetch(req.query.url)"
          - "axios({url: `http://${req.body.host}/status`})"
          - "const web = require('axios')\nweb.get(req.query.url)"
        clean:
          - "fetch(`https://example.com/u/${req.params.id}`)"
          - "fetch(`https://${host}/u/${req.params.id}`)"
          - "axios({url: URL, data: req.body})"
          - "axios.get(API + req.params.id)"

  - id: javascript.open-redirect
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data chooses where the user is redirected.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *checked, *fixed-host, *host-checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $RESPONSE.redirect(..., $X)
              - pattern: redirect($X)
              - pattern: res.location($X)
              - pattern: $RESPONSE.$SET("=~/^[Ll]ocation$/", $X)
              - pattern: '$RESPONSE.writeHead($_, {..., Location: $X, ...})'
          - *x
    metadata:
      cwe: CWE-601
      fix: Redirect to a fixed path, or check the target against an allow-list of hosts.
      zh: {message: 请求数据决定了用户被重定向到哪里。, fix: 重定向到固定路径，或按主机允许列表检查目标。}
      examples:
        match: ["res.redirect(302, req.query.next)"]
        clean: ["res.redirect('/user/' + req.params.id)"]

  - id: javascript.xss
    languages: [javascript, typescript]
    severity: ERROR
    message: Request data is built into an HTML response without escaping.
    # Handlers in tests echo their input on purpose.
    paths: &not-tests
      exclude: [tests/, test/, __tests__/, '*.test.*', '*.spec.*']
    mode: taint
    options: *options
    # Only a string is served as HTML, so the data must pass through concatenation or a template.
    pattern-sources:
      - {label: REQUEST, pattern-either: *request}
      - label: TEXT
        requires: REQUEST
        pattern-either: [pattern: $A + $B, pattern: '`...${$A}...`', pattern: '$A.replace($_, $B)']
    pattern-sanitizers:
      - *harmless
      - *checked
      - &escaped
        exact: true
        patterns:
          - pattern: $F(...)
          - metavariable-regex: {metavariable: $F, regex: '(?i)[\w.]*(esc|encode|saniti[sz]e|purify|xss|render|stringify)'}
    pattern-sinks:
      - requires: TEXT
        patterns:
          - pattern-either:
              - pattern: res.send($X)
              - pattern: res.status(...).send($X)
              - pattern: response.send($X)
              - pattern: reply.type("text/html").send($X)
              - pattern: c.html($X)
              - patterns:
                  - pattern-either:
                      - pattern: res.write($X)
                      - pattern: res.end($X)
                      - pattern: ctx.body = $X
                      - pattern: new Response($X, ...)
                  - metavariable-regex: {metavariable: $X, regex: '(?is).*(</?[a-z]\w*[ >]|html)'}
          - metavariable-regex: {metavariable: $X, regex: '(?i)[`"'']|\w+ *\+|\w*(html|xml|page|body|out|content|text|message|msg|resp)\w*$'}
          - *x
    metadata:
      cwe: CWE-79
      fix: Render the value through an auto-escaping template, escape it, or answer with JSON.
      zh: {message: 请求数据未经转义就被拼入了 HTML 响应。, fix: 通过自动转义的模板渲染该值、对它转义，或改为返回 JSON。}
      examples:
        match: ["res.send(`<h1>${req.query.name}</h1>`)", "const html = '<b>' + req.params.n + '</b>'; res.end(html)"]
        clean: ["res.send(`<h1>${escapeHtml(req.query.name)}</h1>`)", "res.send({name: 'a' + req.query.name})", "res.send('a' + b)"]

  - id: javascript.reflected-request-data
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data is sent back as it is. If it is a string, it is served as HTML.
    paths: *not-tests
    patterns:
      - pattern-either: [pattern: res.send(req.$A.$FIELD), pattern: res.status(...).send(req.$A.$FIELD)]
      - metavariable-regex: {metavariable: $A, regex: '(query|params|body|cookies)$'}
    metadata:
      cwe: CWE-79
      fix: Answer with res.json, or escape the value.
      zh: {message: 请求数据被原样返回；若它是字符串，会作为 HTML 返回。, fix: 改用 res.json 返回，或转义该值。}
      examples:
        match: ["res.send(req.query.name)"]
        clean: ["res.json(req.query.name)"]

  - id: javascript.request-controls-view
    languages: [javascript, typescript]
    severity: WARNING
    message: Request data chooses the view, or supplies its options, which include file paths.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: res.render($X, ...)
              - patterns:
                  - pattern-either: [pattern: 'res.render($_, $X)', pattern: 'res.render($_, {..., ...$X, ...})']
                  - metavariable-regex: {metavariable: $X, regex: 'req\.(body|query)$'}
              - patterns:
                  - pattern: res.render($_, $X)
                  - pattern-either: [pattern-inside: "$X = req.body\n...", pattern-inside: "$X = req.query\n..."]
          - *x
    metadata:
      cwe: CWE-73
      fix: Name the view yourself, and pass only the fields that it needs.
      zh: {message: 请求数据决定了视图，或提供了包含文件路径的视图选项。, fix: 固定视图名称，并只传入它需要的字段。}
      examples:
        match: ["res.render(req.params.page)", "res.render('home', req.query)", "const a = req.body\nres.render('home', a)"]
        clean: ["res.render('home', {q: req.query.q})"]

  - id: javascript.log-injection
    languages: [javascript, typescript]
    severity: INFO
    message: Request data is logged as it is, so a line break in it can forge log entries.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *escaped, pattern: $_.replace(...), pattern: '{$KEY: $VALUE}']
    pattern-sinks:
      - patterns:
          - pattern: $LOG.$LEVEL(...)
          - metavariable-regex: {metavariable: $LOG, regex: '(this\.)?(console|log|logger)$'}
    metadata:
      cwe: CWE-117
      fix: Log the value through JSON.stringify, or use structured logging.
      zh: {message: 请求数据被原样写入日志，其中的换行可以伪造日志条目。, fix: 先用 JSON.stringify 处理该值，或使用结构化日志。}
      examples:
        match: ["console.log('login ' + req.body.user)"]
        clean: ["console.log('login ' + JSON.stringify(req.body.user))"]
