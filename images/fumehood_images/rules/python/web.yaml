rules:
  - id: python.path-traversal
    languages: [python]
    severity: ERROR
    message: Request data chooses a file path, so it can reach files outside the intended folder.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: &safe-path
      - *harmless
      - *checked
      - patterns:
          - pattern: $F(...)
          - metavariable-regex: {metavariable: $F, regex: '(?i).*(secure_filename|safe_join|basename|get_valid_filename|slugify|saniti[sz]e\w*|BytesIO|StringIO|translate_path)$'}
      - pattern: pathlib.Path(...).name
      - pattern: os.path.splitext(...)[1]
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: '"=~/\.\./" in $X'
              - pattern: '"=~/\.\./" not in $X'
              - pattern: $X.startswith(...)
              - pattern: str($X).startswith(...)
              - pattern: $X.is_relative_to(...)
              - pattern: $X.resolve().is_relative_to(...)
              - pattern: $X.relative_to(...)
              - pattern: os.path.commonpath([..., $X, ...])
          - *x
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: open($X, ...)
              - pattern: io.open($X, ...)
              - pattern: codecs.open($X, ...)
              - pattern: aiofiles.open($X, ...)
              - pattern: tarfile.open($X, ...)
              - pattern: flask.send_file($X, ...)
              - pattern: flask.send_from_directory($X, ...)
              - pattern: fastapi.responses.FileResponse($X, ...)
              - pattern: starlette.responses.FileResponse($X, ...)
              - pattern: aiohttp.web.FileResponse($X, ...)
              - pattern: $UPLOAD.save(os.path.join(..., $X, ...))
              - pattern: $UPLOAD.save($FOLDER + $X)
              - pattern: $UPLOAD.save($X.filename)
          - *x
      - patterns:
          - pattern-either: [pattern: 'os.$F(..., $X, ...)', pattern: 'shutil.$F(..., $X, ...)']
          - metavariable-regex: {metavariable: $F, regex: '(open|remove|unlink|rmdir|rename|replace|listdir|scandir|mkdir|makedirs|chmod|rmtree|move|copy(2|file|tree)?)$'}
          - *x
      - patterns:
          - pattern: $X.$F(...)
          - metavariable-regex: {metavariable: $F, regex: '((read|write)_(text|bytes)|unlink|iterdir)$'}
          - *x
    metadata:
      cwe: CWE-22
      fix: Use send_from_directory or secure_filename, or resolve the path and check that it stays in the folder.
      zh: {message: 请求数据决定了文件路径，可以访问预期目录之外的文件。, fix: 使用 send_from_directory 或 secure_filename，或解析路径后确认它仍在该目录内。}
      examples:
        match:
          - "open(os.path.join(ROOT, request.args['f']))"
          - "@app.get('/f')\ndef f(name: str):\n  return (ROOT / name).read_text()"
          - "f = request.files['f']\nf.save(os.path.join(ROOT, f.filename))"
        clean:
          - "open(os.path.join(ROOT, secure_filename(request.args['f'])))"
          - "flask.send_from_directory(ROOT, request.args['f'])"
          - "def f():\n  p = (ROOT / request.args['f']).resolve()\n  if p.is_relative_to(ROOT):\n    return p.read_text()"
          - "LOG.write_text(request.args['f'])"

  - id: python.path-probe
    languages: [python]
    severity: WARNING
    message: Request data chooses a path to look up, which reveals the files outside the intended folder.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: *safe-path
    pattern-sinks:
      - patterns:
          - pattern-either: [pattern: os.path.$F($X), pattern: os.$F($X), pattern: 'glob.$F($X, ...)', pattern: $X.$F()]
          - metavariable-regex: {metavariable: $F, regex: '(exists|is_?file|is_?dir|getsize|stat|glob)$'}
          - metavariable-regex: {metavariable: $X, regex: '(?s)(?!.*(filter|objects|qs|query))'}
          - *x
    metadata:
      cwe: CWE-22
      fix: Resolve the path and check that it stays in the folder before touching it.
      zh: {message: 请求数据决定了要查询的路径，会暴露预期目录之外有哪些文件。, fix: 先解析路径并确认它仍在该目录内，再访问它。}
      examples:
        match: ["os.path.exists(ROOT + request.args['f'])", "(ROOT / request.args['f']).is_file()"]
        clean: ["User.objects.filter(name=request.GET['n']).exists()"]

  - id: python.ssrf
    languages: [python]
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
          - pattern-regex: |-
              \bf(["'])(https?://[\w.:-]+[/?]|/\w|\{[\w.]*([A-Z]{3}|base|api)\w*\}/).*?\1
          - patterns:
              - pattern-either: [pattern: $A + $B, pattern: $A % $B, pattern: $A.format(...)]
              - metavariable-regex: {metavariable: $A, regex: '["''](https?://[\w.:-]+[/?]|/\w)|[\w.]*([A-Z]{3}|base_|api_)\w*( |$)'}
      - pattern: urllib.parse.quote(...)
      - pattern: urllib.parse.urlencode(...)
      - &host-checked
        by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: urllib.parse.urlparse($X)
              - pattern: urllib.parse.urlsplit($X)
              - patterns:
                  - pattern: $CHECK($X, ...)
                  - metavariable-regex: {metavariable: $CHECK, regex: '([\w.]+\.)?_?(is_|url_has_|validate|check_)'}
          - *x
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: requests.$F($X, ...)
              - pattern: httpx.$F($X, ...)
              - pattern: requests.$F(..., url=$X, ...)
              - pattern: httpx.$F(..., url=$X, ...)
              - patterns:
                  - pattern: $CLIENT.$F($X, ...)
                  - pattern-either:
                      - pattern-inside: "$CLIENT = requests.Session()\n..."
                      - pattern-inside: "$CLIENT = httpx.$_(...)\n..."
                      - pattern-inside: "with requests.Session() as $CLIENT: ..."
                      - pattern-inside: "with httpx.$_(...) as $CLIENT: ..."
                      - pattern-inside: "with aiohttp.ClientSession(...) as $CLIENT: ..."
          - metavariable-regex: {metavariable: $F, regex: '(get|post|put|patch|delete|head|options)$'}
          - *x
      - patterns:
          - pattern-either:
              - pattern: requests.request($_, $X, ...)
              - pattern: httpx.request($_, $X, ...)
              - pattern: $POOL.request("=~/^(GET|POST)$/", $X, ...)
              - pattern: urllib.request.urlopen($X, ...)
              - pattern: urllib.request.urlretrieve($X, ...)
              - pattern: urllib.request.Request($X, ...)
              - pattern: http.client.HTTPConnection($X, ...)
              - pattern: http.client.HTTPSConnection($X, ...)
              - pattern: tornado.httpclient.$CLIENT().fetch($X, ...)
          - *x
    metadata:
      cwe: CWE-918
      fix: Keep the scheme and host fixed, or check the host against an allow-list.
      zh: {message: 请求数据决定了服务器要访问的地址。, fix: 固定协议和主机，或按允许列表检查主机。}
      examples:
        match:
          - "requests.get('https://example.com/a')\nrequests.get(f'http://{request.args[0]}/a')"
          - "requests.get('https://' + request.args['h'] + '.example.com/')"
          - "@app.get('/p')\nasync def p(url: str):\n  async with httpx.AsyncClient() as c:\n    await c.get(url)"
        clean:
          - "requests.get('https://example.com/u/' + request.args['id'])"
          - "u = request.args['id']\nrequests.get(f'{API_URL}/u/{u}')"
          - "requests.get(URL, params={'q': request.args['q']})"

  - id: python.open-redirect
    languages: [python]
    severity: WARNING
    message: Request data chooses where the user is redirected.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *harmless
      - *checked
      - *fixed-host
      - *host-checked
      - pattern-either: [pattern: flask.request.url, pattern: flask.request.path]
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '.*(url_for|reverse(_url)?)$'}]
    pattern-sinks:
      - patterns:
          - pattern-either: [pattern: '$F($X, ...)', pattern: '$F(..., url=$X, ...)']
          - metavariable-regex: {metavariable: $F, regex: '(\w+\.)*(redirect|HttpResponse(Permanent)?Redirect|RedirectResponse|HTTP(Found|SeeOther))$'}
          - *x
      - patterns: [pattern: '$RESPONSE["=~/^[Ll]ocation$/"] = $X', *x]
    metadata:
      cwe: CWE-601
      fix: Redirect to a named route, or check the target against an allow-list of hosts.
      zh: {message: 请求数据决定了用户被重定向到哪里。, fix: 重定向到具名路由，或按主机允许列表检查目标。}
      examples:
        match: ["redirect(request.args.get('next'))", "response.headers['Location'] = request.args['to']"]
        clean: ["redirect(url_for('user', name=request.args['n']))", "redirect('/user/' + request.args['n'])"]

  - id: python.xss
    languages: [python]
    severity: ERROR
    message: Request data is sent back as HTML without escaping.
    # Handlers in tests echo their input on purpose.
    paths: &not-tests
      exclude: [tests/, test/, test_*.py, '*_test.py', conftest.py]
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      - &escaped
        exact: true
        patterns:
          - pattern: $F(...)
          - metavariable-regex:
              metavariable: $F
              regex: (?is)(.*\.)?(\w*escape\w*|\w*saniti[sz]e\w*|clean|quote\w*|render\w*|format_html\w*|jsonify|json_encode|dict|dumps|url_for|reverse|redirect|send_\w+|(Json|JSON|File|Template|Redirect)Response)$
      - &json {pattern: '{$KEY: $VALUE, ...}'}
    pattern-sinks:
      - patterns:
          - pattern: $F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(\w+\.)*(Markup|mark_safe|SafeString|HTMLResponse|HttpResponse(BadRequest|NotFound|Forbidden)?|make_response)$'}
          - pattern-not: $F(..., content_type="=~/^(?!text.html)/", ...)
          - *x
      - patterns:
          - pattern-either:
              - pattern: flask.Response($X)
              - pattern: flask.Response($X, ..., mimetype="text/html", ...)
              - pattern: aiohttp.web.Response(..., text=$X, ..., content_type="text/html", ...)
              - patterns:
                  - pattern: self.write($X)
                  - pattern-inside: "class $HANDLER(tornado.web.RequestHandler): ..."
          - *x
      # A string that a Flask view returns is served as HTML.
      - patterns:
          - pattern-inside: "@$APP.route(...)\ndef $VIEW(...): ..."
          - pattern: return $X
          - metavariable-regex: {metavariable: $X, regex: '(?s)f?["'']|[\w.]+ *[+%]|\w+\.format\(|request\.(args|form|values)(\[|\.get\()'}
          - *x
    metadata:
      cwe: CWE-79
      fix: Render the value through an auto-escaping template, or pass it through html.escape.
      zh: {message: 请求数据未经转义就作为 HTML 返回。, fix: 通过自动转义的模板渲染该值，或先用 html.escape 处理。}
      examples:
        match:
          - "@app.route('/hi/<name>')\ndef hi(name):\n  return f'<b>{name}</b>'"
          - "def hi(request):\n  return HttpResponse('Hi ' + request.GET['n'])"
          - "mark_safe(request.POST['bio'])"
        clean:
          - "@app.route('/hi/<name>')\ndef hi(name):\n  return f'<b>{escape(name)}</b>'"
          - "@app.route('/hi/<name>')\ndef hi(name):\n  return {'name': name}"
          - "HttpResponse(request.GET['n'], content_type='text/plain')"

  - id: python.view-returns-request-data
    languages: [python]
    severity: WARNING
    message: A view returns a value built from request data. If it is a string, it is served as unescaped HTML.
    paths: *not-tests
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *harmless
      - *checked
      - *escaped
      - *json
      - patterns: [pattern: $F(...), metavariable-regex: {metavariable: $F, regex: '(?i)[\w.]*response$'}]
    pattern-sinks:
      - patterns:
          - pattern-inside: "@$APP.route(...)\ndef $VIEW(...): ..."
          - pattern: return $X
          - metavariable-regex: {metavariable: $X, regex: '\w+$'}
          - *x
    metadata:
      cwe: CWE-79
      fix: Return jsonify or a rendered template, or escape the value.
      zh: {message: 视图返回了由请求数据构成的值；若它是字符串，会作为未转义的 HTML 返回。, fix: 返回 jsonify 或渲染后的模板，或转义该值。}
      examples:
        match: ["@app.route('/')\ndef hi():\n  page = 'Hi ' + request.args['n']\n  return page"]
        clean: ["@app.route('/')\ndef hi():\n  page = jsonify(request.args['n'])\n  return page"]

  - id: python.header-injection
    languages: [python]
    severity: WARNING
    message: Request data is copied into a response header.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *checked, *escaped, pattern: secure_filename(...)]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $RESPONSE.headers[$_] = $X
              - pattern: $RESPONSE.headers.add($_, $X)
              - pattern: headers.add($_, $X)
              - pattern: self.send_header($_, $X)
              - pattern: self.set_header($_, $X)
          - *x
    metadata:
      cwe: CWE-113
      fix: Check the value against an allow-list, or percent-encode it.
      zh: {message: 请求数据被复制到了响应头中。, fix: 按允许列表检查该值，或对它做百分号编码。}
      examples:
        match: ["response.headers['Access-Control-Allow-Origin'] = request.headers['Origin']"]
        clean: ["response.headers['X-Page'] = int(request.args['page'])"]

  - id: python.request-data-in-session
    languages: [python]
    severity: INFO
    message: Unchecked request data is stored in the session, where other code will trust it.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either: [pattern: '$SESSION[$_] = $X', pattern: '$SESSION[$X] = $_']
          - metavariable-regex: {metavariable: $SESSION, regex: '(flask\.|request\.)?session$'}
          - *x
    metadata:
      cwe: CWE-501
      fix: Check the value first, or store the id of a record that you looked up.
      zh: {message: 未经检查的请求数据被存入会话，其他代码会信任它。, fix: 先检查该值，或改存查询到的记录的 ID。}
      examples:
        match: ["session['role'] = request.form['role']"]
        clean: ["session['page'] = int(request.args['page'])"]

  - id: python.log-injection
    languages: [python]
    severity: INFO
    message: Request data is logged as it is, so a line break in it can forge log entries.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, *escaped, pattern: repr(...), pattern: $_.replace(...)]
    pattern-sinks:
      - patterns:
          - pattern: $LOG.$LEVEL(...)
          - pattern-not: $LOG.$LEVEL("=~/.*%r/", ...)
          - metavariable-regex: {metavariable: $LOG, regex: '(?i)(.*[._])?log(ger|ging)?$'}
          - metavariable-regex: {metavariable: $LEVEL, regex: '(debug|info|warning|error|exception|critical)$'}
    metadata:
      cwe: CWE-117
      fix: Log the repr of the value, or use structured logging.
      zh: {message: 请求数据被原样写入日志，其中的换行可以伪造日志条目。, fix: 记录该值的 repr，或使用结构化日志。}
      examples:
        match: ["app.logger.info('login ' + request.form['user'])"]
        clean: ["logger.info('login %r', request.form['user'])"]
