rules:
  - id: python.command-injection
    languages: [python]
    severity: ERROR
    message: Request data reaches a shell command, or chooses the program to run.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked, pattern: shlex.quote(...), pattern: shlex.join(...)]
    pattern-sinks:
      - patterns:
          - pattern: os.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(system|popen|startfile|exec[lv]p?e?|posix_spawnp?)$'}
          - *x
      - patterns:
          - pattern-either:
              - pattern: subprocess.$F($X, ..., shell=True, ...)
              - pattern: subprocess.$F(..., args=$X, ..., shell=True, ...)
              - pattern: subprocess.$F([$X, ...], ...)
              - pattern: subprocess.$F($X.split(...), ...)
              - pattern: subprocess.$F(shlex.split($X), ...)
              - pattern: subprocess.getoutput($X, ...)
              - pattern: subprocess.getstatusoutput($X, ...)
              - pattern: asyncio.create_subprocess_shell($X, ...)
              - pattern: asyncio.create_subprocess_exec($X, ...)
              - pattern: pexpect.$F($X, ...)
              - pattern: $SSH.exec_command($X, ...)
          - *x
      - patterns:
          - pattern: '[$SHELL, $FLAG, $X, ...]'
          - metavariable-regex: {metavariable: $SHELL, regex: '.([\w/]*/)?((ba|z|da)?sh|cmd|powershell|pwsh)(\.exe)?.$'}
          - metavariable-regex: {metavariable: $FLAG, regex: '(?i).(-l?c|/c|-command).$'}
          - *x
    metadata:
      cwe: CWE-78
      fix: Run a fixed program with a list of arguments and no shell, or quote each value with shlex.quote.
      zh: {message: 请求数据进入了 shell 命令，或决定了要运行的程序。, fix: 用参数列表运行固定的程序且不经过 shell，或用 shlex.quote 转义每个值。}
      examples:
        match:
          - "from os import system\nfrom flask import request\nsystem('ping ' + request.args['host'])"
          - "def view(request):\n  subprocess.run(f'ls {request.GET[\"d\"]}', shell=True)"
          - "@app.get('/ping')\nasync def ping(host: str):\n  subprocess.run(['sh', '-c', 'ping ' + host])"
          - "@app.route('/run/<name>')\ndef run(name):\n  client.exec_command(name)"
          - "def get(self):\n  os.popen(self.get_argument('c'))"
        clean:
          - "subprocess.run(['ping', request.args['host']])"
          - "os.system('ping ' + shlex.quote(request.args['host']))"
          - "@app.get('/kill')\ndef kill(pid: int):\n  os.system(f'kill {pid}')"
          - "@app.route('/kill/<int:pid>')\ndef kill(pid):\n  os.system(f'kill {pid}')"
          - "from fastapi import Depends\n@app.get('/a')\ndef a(c: Conf = Depends(conf)):\n  os.system(c.job)"
          - "from fastapi import Depends\n@app.get('/a')\ndef a(c: Annotated[C, Depends(f)]):\n  os.system(c.job)"
          - "@mock.patch('jobs.run')\ndef test(job):\n  os.system(job)"
          - "def v():\n  c = request.args['c']\n  if c not in JOBS:\n    abort(400)\n  os.system(c)"
          - "os.system(JOBS[request.args['c']])"

  - id: python.argument-injection
    languages: [python]
    severity: WARNING
    message: Request data becomes an argument of a program, which may take it for an option or a script.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked, pattern: '[..., "--", ...]']
    pattern-sinks:
      - patterns:
          - pattern: subprocess.$F($X, ...)
          - pattern-not: subprocess.$F(..., shell=True, ...)
          - *x
    metadata:
      cwe: CWE-88
      fix: Check the value against an allow-list, or put it after a "--" argument.
      zh: {message: 请求数据成为了程序的参数，可能被当作选项或脚本。, fix: 按允许列表检查该值，或把它放在 "--" 参数之后。}
      examples:
        match: ["command = ['git', 'log']\ncommand.append(request.args['ref'])\nsubprocess.run(command)"]
        clean: ["subprocess.run(['git', 'log', '--', request.args['file']])"]

  - id: python.code-injection
    languages: [python]
    severity: ERROR
    message: Request data is run as Python code, or chooses the module to import.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: eval($X, ...)
              - pattern: exec($X, ...)
              - pattern: __import__($X, ...)
              - pattern: importlib.import_module($X, ...)
              - pattern: runpy.$F($X, ...)
              - pattern: pandas.eval($X, ...)
              - pattern: $CONSOLE.runsource($X, ...)
              - pattern: globals()[$X](...)
          - *x
    metadata:
      cwe: CWE-94
      fix: Parse the value with json.loads or ast.literal_eval, or look it up in a fixed table.
      zh: {message: 请求数据被当作 Python 代码执行，或决定了要导入的模块。, fix: 用 json.loads 或 ast.literal_eval 解析该值，或在固定的表中查找。}
      examples:
        match: ["eval(request.form['sum'])", "async def h(request):\n  body = await request.json()\n  exec(body['code'])"]
        clean: ["ast.literal_eval(request.form['sum'])", "eval('a + 1', {'a': request.form['a']})"]

  - id: python.sql-injection
    languages: [python]
    severity: ERROR
    message: Request data becomes part of the text of an SQL statement.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      # Query builders bind their values.
      - exact: true
        patterns:
          - pattern: $F(...)
          - metavariable-regex:
              metavariable: $F
              regex: (?s)(.*\.)?(select|insert|update|delete|where|filter|filter_by|bindparams|limit|offset|order_by|Identifier|Literal|mogrify)$
      - pattern: $STATEMENT.values(..., $COLUMN=$VALUE, ...)
    pattern-sinks:
      - patterns:
          - pattern: $DB.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(executemany|executescript|exec_driver_sql|execute_sql|read_sql(_query)?|fetchrow|fetchval)$'}
          - *x
      - patterns:
          - pattern-either: [pattern: '$DB.execute($X, ...)', pattern: '$DB.fetch($X, ...)', pattern: '$DB.fetch_all($X, ...)']
          - metavariable-regex: {metavariable: $DB, regex: '(?is)c$|.*(cur|con|cnx|db|database|session|engine|pool|sql|tx)'}
          - *x
      - patterns:
          - pattern-either:
              - pattern: sqlalchemy.text($X)
              - pattern: sqlalchemy.sql.text($X)
              - pattern: sqlalchemy.literal_column($X, ...)
              - pattern: db.text($X)
              - pattern: $MODEL.objects.raw($X, ...)
              - pattern: $ROWS.extra(..., where=$X, ...)
              - pattern: $ROWS.extra(..., select=$X, ...)
              - pattern: RawSQL($X, ...)
          - *x
    metadata:
      cwe: CWE-89
      fix: Keep the statement constant and pass values as bound parameters.
      zh: {message: 请求数据成为了 SQL 语句文本的一部分。, fix: 保持语句为常量，并通过绑定参数传值。}
      examples:
        match:
          - "q = 'select * from t where a = %s' % request.args.get('a')\ncursor.execute(q)"
          - "from sqlalchemy import text\nrows.filter(text('a = ' + request.args['a']))"
          - "User.objects.raw('select * from u where a = {}'.format(request.POST['a']))"
        clean:
          - "cursor.execute('select * from t where a = %s', [request.args['a']])"
          - "session.execute(select(User).where(User.name == request.args['a']))"
          - "session.execute(users.insert().values(name=request.args['a']))"
          - "schema.execute(request.json['query'])"

  - id: python.nosql-injection
    languages: [python]
    severity: WARNING
    message: Request data shapes a MongoDB query, so it can bring its own operators or JavaScript.
    mode: taint
    options: *options
    pattern-sources:
      - pattern: request.json
      - pattern: request.get_json(...)
      - pattern: request.data
      - pattern: json.loads(<... request ...>)
    pattern-sanitizers: [*harmless, pattern: str(...), pattern: ObjectId(...), pattern: '{"$eq": $_}']
    pattern-sinks:
      - patterns:
          - pattern: $COLLECTION.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(find_one(_and_\w+)?|(update|delete)_(one|many)|count_documents)$'}
          - *x
      - patterns: [pattern-either: [pattern: '$DB.$COLLECTION.find($X, ...)', pattern: '$_.find(<... {$_: $X} ...>)'], *x]
    metadata:
      cwe: CWE-943
      fix: Convert each value to the expected type, or wrap it in an equality operator.
      zh: {message: 请求数据决定了 MongoDB 查询的结构，可以夹带操作符或 JavaScript。, fix: 把每个值转换为预期的类型，或用相等操作符包裹。}
      examples:
        match: ["users.find_one({'name': request.json['name']})", "db.users.find(json.loads(request.args['q']))"]
        clean: ["users.find_one({'name': str(request.json['name'])})"]

  - id: python.template-injection
    languages: [python]
    severity: ERROR
    message: Request data is compiled as a template, which lets it run code on the server.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*harmless, *checked]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: flask.render_template_string($X, ...)
              - pattern: render_template_string($X, ...)
              - pattern: jinja2.Template($X, ...)
              - pattern: mako.template.Template($X, ...)
              - pattern: django.template.Template($X, ...)
              - pattern: tornado.template.Template($X, ...)
              - patterns:
                  - pattern: $ENV.from_string($X, ...)
                  - metavariable-regex: {metavariable: $ENV, regex: '(?is)(?!.*sandbox).*(env|engine|jinja)'}
          - *x
    metadata:
      cwe: CWE-1336
      fix: Keep the template constant and pass the value as a template variable.
      zh: {message: 请求数据被当作模板编译，可借此在服务器上执行代码。, fix: 保持模板为常量，把该值作为模板变量传入。}
      examples:
        match: ["from jinja2 import Template\nTemplate('Hi ' + request.args['n']).render()", "env.from_string(request.form['t'])"]
        clean: ["render_template_string('Hi {{ n }}', n=request.args['n'])"]

  - id: python.ldap-injection
    languages: [python]
    severity: ERROR
    message: Request data becomes part of an LDAP filter.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      - patterns:
          - pattern: $F(...)
          - metavariable-regex: {metavariable: $F, regex: '.*(escape_(filter_chars|dn_chars|rdn)|filter_format)$'}
    pattern-sinks:
      - patterns:
          - pattern-either: [pattern: '$LDAP.$F($X, ...)', pattern: '$LDAP.$F($_, $_, $X, ...)']
          - metavariable-regex: {metavariable: $F, regex: 'search_(s|st|ext|ext_s)$'}
          - *x
      - patterns:
          - pattern-either: [pattern: '$_.$F(..., search_filter=$X, ...)', pattern: '$_.$F(..., filterstr=$X, ...)']
          - *x
      - patterns:
          - pattern: $LDAP.search($_, $X, ...)
          - metavariable-regex: {metavariable: $LDAP, regex: '(?i).*(ldap|conn)'}
          - *x
    metadata:
      cwe: CWE-90
      fix: Escape each value with escape_filter_chars.
      zh: {message: 请求数据成为了 LDAP 过滤器的一部分。, fix: 用 escape_filter_chars 转义每个值。}
      examples:
        match: ["c.search_s(BASE, SCOPE, '(uid=%s)' % request.args['u'])", "conn.search(BASE, f'(uid={request.args[0]})')"]
        clean: ["conn.search(BASE, '(uid=%s)' % escape_filter_chars(request.args['u']))"]

  - id: python.xpath-injection
    languages: [python]
    severity: ERROR
    message: Request data becomes part of an XPath expression.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *harmless
      - *checked
      - pattern: $_.replace("=~/['\"]/", $_)
      - {by-side-effect: true, patterns: [pattern: '"=~/[''\"]/" in $X', *x]}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $TREE.xpath($X, ...)
              - pattern: $TREE.iterfind($X, ...)
              - pattern: $TREE.findtext($X, ...)
              - pattern: lxml.etree.XPath($X, ...)
              - pattern: elementpath.select($_, $X, ...)
              - patterns:
                  - pattern-either: [pattern: $TREE.findall($X), pattern: $TREE.find($X)]
                  - metavariable-regex: {metavariable: $TREE, regex: '(?i).*(root|tree|xml)'}
          - *x
    metadata:
      cwe: CWE-643
      fix: Keep the expression constant and pass values as XPath variables.
      zh: {message: 请求数据成为了 XPath 表达式的一部分。, fix: 保持表达式为常量，并通过 XPath 变量传值。}
      examples:
        match: ["tree.xpath('//user[@id=%s]' % request.args['id'])"]
        clean: ["tree.xpath('//user[@id=$id]', id=request.args['id'])"]

  - id: python.request-deserialization
    languages: [python]
    severity: ERROR
    message: Request data is deserialised in a format that can run code.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: pickle.$F($X, ...)
              - pattern: _pickle.$F($X, ...)
              - pattern: dill.$F($X, ...)
              - pattern: cloudpickle.$F($X, ...)
              - pattern: marshal.$F($X, ...)
              - pattern: joblib.$F($X, ...)
              - pattern: jsonpickle.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(loads?|decode|Unpickler)$'}
          - *x
      - patterns:
          - pattern-either:
              - pattern: pandas.read_pickle($X, ...)
              - pattern: yaml.unsafe_load($X)
              - pattern: yaml.load($X)
              - patterns:
                  - pattern-either: [pattern: 'yaml.load($X, Loader=$L)', pattern: 'yaml.load($X, $L)']
                  - metavariable-regex: {metavariable: $L, regex: '(yaml\.)?C?(Unsafe)?Loader$'}
          - *x
    metadata:
      cwe: CWE-502
      fix: Accept JSON, or use yaml.safe_load.
      zh: {message: 请求数据以能够执行代码的格式被反序列化。, fix: 改为接收 JSON，或使用 yaml.safe_load。}
      examples:
        match: ["pickle.loads(base64.b64decode(request.cookies['s']))", "yaml.load(request.data, Loader=yaml.Loader)"]
        clean: ["yaml.load(request.data, Loader=yaml.SafeLoader)", "pickle.dumps(request.data)"]

  - id: python.regex-injection
    languages: [python]
    severity: WARNING
    message: Request data is compiled as a regular expression, which can stall the process.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless, pattern: re.escape(...)]
    pattern-sinks:
      - patterns:
          - pattern: re.$F($X, ...)
          - metavariable-regex: {metavariable: $F, regex: '(compile|search|match|fullmatch|findall|finditer|subn?|split)$'}
          - *x
    metadata:
      cwe: CWE-1333
      fix: Pass the value through re.escape.
      zh: {message: 请求数据被编译为正则表达式，可能使进程卡死。, fix: 先用 re.escape 处理该值。}
      examples:
        match: ["re.search(request.args['q'], text)"]
        clean: ["re.search(re.escape(request.args['q']), text)", "re.search('a+', request.args['q'])"]

  - id: python.request-xml
    languages: [python]
    severity: WARNING
    message: Request data goes to an XML parser that may expand entities, depending on its version.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*harmless]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: xml.etree.ElementTree.$F($X)
              - pattern: xml.dom.minidom.$F($X)
              - pattern: xml.dom.pulldom.$F($X)
              - pattern: xml.sax.$F($X, ...)
              - pattern: lxml.etree.$F($X)
          - metavariable-regex: {metavariable: $F, regex: '(parse|parseString|fromstring|XML|iterparse)$'}
          - *x
    metadata:
      cwe: CWE-611
      fix: Parse with defusedxml, or with an lxml parser that has resolve_entities=False.
      zh: {message: 请求数据进入了可能展开实体的 XML 解析器（取决于其版本）。, fix: 使用 defusedxml，或设置了 resolve_entities=False 的 lxml 解析器。}
      examples:
        match: ["from lxml import etree\netree.fromstring(request.data)"]
        clean: ["from defusedxml import ElementTree\nElementTree.fromstring(request.data)"]
