rules:
  - id: java.command-injection
    <<: *taint
    severity: ERROR
    message: Request data reaches an operating system command.
    pattern-sanitizers:
      - *opaque
      - *scalar
      - *checked
      - patterns:
          - pattern-either:
              - pattern: List.of($PROGRAM, ...)
              - pattern: Arrays.asList($PROGRAM, ...)
              - pattern: new String[] {$PROGRAM, ...}
              - pattern: String[] $ARGS = {$PROGRAM, ...};
          - metavariable-regex: &not-a-shell {metavariable: $PROGRAM, regex: '"(?!(.*/)?((ba|z|da|k|pw)?sh|cmd|powershell|python3?|perl|node|sudo|env)(\.exe)?")'}
    pattern-sinks:
      - pattern: Runtime.getRuntime().exec(...)
      - pattern: (java.lang.Runtime $R).exec(...)
      - pattern: (Runtime $R).exec(...)
      - pattern: CommandLine.parse(...)
      - pattern: (ChannelExec $C).setCommand(...)
      - patterns:
          - pattern-either:
              - pattern: new ProcessBuilder($CMD, ...)
              - pattern: new java.lang.ProcessBuilder($CMD, ...)
              - pattern: (ProcessBuilder $B).command($CMD, ...)
              - pattern: new ProcessBuilder(...).command($CMD, ...)
              - pattern: new ProcessBuilder(..., "=~/^(-l?c|.[cC]|-Command)$/", $CMD, ...)
              - pattern: $B.command(..., "=~/^(-l?c|.[cC]|-Command)$/", $CMD, ...)
          - focus-metavariable: $CMD
    metadata:
      cwe: CWE-78
      fix: Run a fixed program with ProcessBuilder, without a shell, and pass each checked value as its own argument.
      zh: {message: 请求数据进入了操作系统命令。, fix: 用 ProcessBuilder 运行固定的程序，不经过 shell，并把校验过的值作为独立参数传入。}
      examples:
        match:
          - 'class A { void f(HttpServletRequest r) { Runtime.getRuntime().exec("ping " + r.getParameter("h")); } }'
          - 'class A { void f(@RequestParam String h) { new ProcessBuilder("sh", "-c", "ping " + h).start(); } }'
          - 'class A { void f(@QueryParam("h") String h, List<String> l) { l.add(h); new ProcessBuilder(l); } }'
        clean:
          - 'class A { void f(@RequestParam String h) { new ProcessBuilder("ping", "--", h).start(); } }'
          - 'class A { void f(@RequestParam int n) { Runtime.getRuntime().exec("sleep " + n); } }'
          - 'class A { void f(@RequestParam String h) { new ProcessBuilder(List.of("ping", h)); } }'
          - 'class A { void f(@RequestParam String h) { if (h.matches("[a-z]+")) { Runtime.getRuntime().exec("ping " + h); } } }'

  - id: java.argument-injection
    <<: *taint
    severity: WARNING
    message: Request data becomes an argument of a program, which may read it as an option.
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: new ProcessBuilder($PROGRAM, ..., $ARG, ...)
              - pattern: new ProcessBuilder($LIST.$OF($PROGRAM, ..., $ARG, ...))
              - pattern: (ProcessBuilder $B).command($PROGRAM, ..., $ARG, ...)
              - pattern: $RUNTIME.exec(new String[] {$PROGRAM, ..., $ARG, ...}, ...)
          - pattern-not: new ProcessBuilder(..., "--", ...)
          - metavariable-regex: *not-a-shell
          - focus-metavariable: $ARG
    metadata:
      cwe: CWE-88
      fix: Check the value against a pattern, and put "--" before it.
      zh: {message: 请求数据成为程序的参数，可能被当作选项解析。, fix: 用模式校验该值，并在它前面加上 "--"。}
      examples:
        match: ['class A { void f(@RequestParam String u) { new ProcessBuilder("git", "clone", u); } }']
        clean: ['class A { void f(@RequestParam String u) { new ProcessBuilder("git", "clone", "--", u); } }']

  - id: java.sql-injection
    <<: *taint
    severity: ERROR
    message: Request data reaches the text of a database query.
    pattern-sanitizers:
      - *opaque
      - *scalar
      - *checked
      - pattern: $E.encodeForSQL(...)
      - pattern: $S.enquoteIdentifier(...)
      - pattern: (CriteriaBuilder $BUILDER).$ANY(...)
      - pattern: $CRITERIA.where(...)
    pattern-sinks:
      - &sql
        patterns:
          - pattern-either:
              - patterns:
                  - pattern: $DB.$RUN($SQL, ...)
                  - metavariable-regex: {metavariable: $RUN, regex: '(execute(Query|(Large)?Update)|prepare(Statement|Call)|addBatch|create(Native|SQL|Selection|Mutation)?Query|queryFor(Object|List|Map|RowSet|Stream|Int|Long)|batchUpdate|rawQuery|execSQL|sqlRestriction)$'}
              - patterns:
                  - pattern: ($TYPE $DB).$RUN($SQL, ...)
                  - metavariable-regex: {metavariable: $TYPE, regex: '(.*\.)?(Statement|\w*Jdbc(Template|Operations|Client)|DatabaseClient|DSLContext|Handle|HibernateTemplate|CqlSession|(Lambda)?(Query|Update)Wrapper)\b'}
                  - metavariable-regex: {metavariable: $RUN, regex: '(execute|query|update|sql|fetch|find|createUpdate|last|apply|setSql)$'}
              - patterns:
                  - pattern: $DB.$RUN($SQL, ...)
                  - metavariable-regex: {metavariable: $DB, regex: '(?i)([\w.]|\(\))*(jdbc\w*|stmt|statement)(\(\))?$'}
                  - metavariable-regex: {metavariable: $RUN, regex: '(execute|query|update|sql)$'}
          - focus-metavariable: $SQL
    metadata:
      cwe: CWE-89
      fix: Keep the query constant and bind values as parameters. Choose table and column names from a fixed list.
      zh: {message: 请求数据进入了数据库查询语句。, fix: 保持查询语句不变，用绑定参数传值；表名和列名从固定列表中选取。}
      examples:
        match:
          - 'class A { void f(HttpServletRequest r, Statement s) { s.execute("DELETE FROM t WHERE a=" + r.getHeader("a")); } }'
          - 'class A { @GetMapping("/") Object f(String n) { return em.createQuery("FROM U WHERE n=" + n); } }'
          - 'class A { void f(@RequestBody Form b) { StringBuilder q = new StringBuilder(); q.append("SELECT ").append(b.getCol()); jdbcTemplate.query(q.toString(), m); } }'
        clean:
          - 'class A { void f(@RequestParam String n) { jdbcTemplate.update("DELETE FROM t WHERE n=?", n); } }'
          - 'class A { void f(@RequestParam String c) { if (!COLUMNS.contains(c)) { throw new E(); } em.createQuery("FROM U ORDER BY " + c); } }'
          - 'class A { void f(@RequestParam String c) { em.createQuery("FROM U ORDER BY " + Column.valueOf(c)); } }'
          - 'class A { void f(@RequestParam String n) { em.createQuery(q.where(cb.equal(name, n))); } }'
          - 'class A { void f(@PathVariable Long id, Statement s) { s.execute("DELETE FROM t WHERE id=" + id); } }'
          - 'class A { void f(HttpServletRequest r, Statement s) { s.execute("SELECT " + Integer.parseInt(r.getParameter("a"))); } }'

  - id: java.sql-built-from-strings
    <<: *taint
    severity: WARNING
    message: A query is assembled from a method's string argument, which allows SQL injection if a caller passes untrusted text.
    pattern-sources:
      - {<<: *request, label: REQUEST}
      - label: ARGUMENT
        patterns:
          - pattern: $RET $METHOD(..., $TYPE $PARAM, ...) { ... }
          - metavariable-regex: {metavariable: $TYPE, regex: '(String|Object|\w*(User|Dto|DTO|Form|Request|Filter|Param)s?)$(?<!ServletRequest)'}
          - focus-metavariable: $PARAM
      - label: BUILT
        patterns:
          - pattern-either: [pattern: '"$TEXT" + $VALUE', pattern: '$B.append("$TEXT")', pattern: 'String.format("$TEXT", ...)', pattern: '"$TEXT".formatted(...)', pattern: 'new StringBuilder("$TEXT")']
          - metavariable-regex: {metavariable: $TEXT, regex: '(?is).*\b(select|insert|update|delete|from|where|order by|call)\s'}
    pattern-sinks: [{<<: *sql, requires: ARGUMENT and BUILT and not REQUEST}]
    metadata:
      cwe: CWE-89
      fix: Bind values as parameters. Choose table and column names from a fixed list.
      zh: {message: 查询语句由方法的字符串参数拼接而成，调用方传入不可信文本时会造成 SQL 注入。, fix: 用绑定参数传值；表名和列名从固定列表中选取。}
      examples:
        match:
          - 'class A { void f(String n) { String q = "SELECT * FROM t WHERE n=" + n; conn.prepareStatement(q); } }'
          - 'class A { void f(String n) { em.createNativeQuery(String.format("SELECT * FROM t WHERE n=%s", n)); } }'
        clean:
          - 'class A { void f(String q) { conn.prepareStatement(q); } }'
          - 'class A { void f(String n) { conn.prepareStatement("SELECT * FROM " + TABLE + " WHERE n=?").setString(1, n); } }'
          - 'class A { void f(@RequestParam String n) { conn.prepareStatement("SELECT * FROM t WHERE n=" + n); } }'

  - id: java.mybatis-substitution
    languages: [java]
    severity: WARNING
    message: This MyBatis statement pastes a value into the SQL text instead of binding it.
    patterns:
      - pattern: '@$STATEMENT($SQL)'
      - metavariable-regex: {metavariable: $STATEMENT, regex: '(Select|Insert|Update|Delete)$'}
      - metavariable-regex: {metavariable: $SQL, regex: '(?s).*\$\{'}
    metadata:
      cwe: CWE-89
      fix: 'Write #{name} so that the value is bound. Choose column names from a fixed list.'
      zh: {message: 该 MyBatis 语句把值直接拼入 SQL，而没有绑定参数。, fix: '改用 #{name} 绑定参数；列名从固定列表中选取。'}
      examples:
        match: ['interface A { @Select("SELECT * FROM t WHERE n = ${n}") User f(String n); }']
        clean: ['interface A { @Select("SELECT * FROM t WHERE n = #{n}") User f(String n); }']

  - id: java.nosql-injection
    <<: *taint
    severity: ERROR
    message: Request data is parsed as a MongoDB query or script.
    pattern-sinks:
      - pattern: new BasicQuery(...)
      - pattern: Filters.where(...)
      - pattern: $C.find(<... $DOC.parse(...) ...>)
      - patterns:
          - pattern-either: [pattern: 'new $DOC("$where", $CODE)', pattern: '$DOC.$PUT("$where", $CODE)']
          - focus-metavariable: $CODE
    metadata:
      cwe: CWE-943
      fix: Build the query with Filters or Criteria and pass request data as values.
      zh: {message: 请求数据被当作 MongoDB 查询或脚本解析。, fix: 用 Filters 或 Criteria 构造查询，只把请求数据当作值传入。}
      examples:
        match: ['class A { void f(@RequestParam String n) { mongo.find(new BasicQuery("{n:" + n + "}"), U.class); } }']
        clean: ['class A { void f(@RequestParam String n) { users.find(Filters.eq("n", n)); } }']

  - id: java.ldap-injection
    <<: *taint
    severity: ERROR
    message: Request data reaches an LDAP search filter.
    pattern-sanitizers:
      - *opaque
      - *scalar
      - *checked
      - exact: true
        patterns:
          - pattern-either: [pattern: $E.$ESCAPE(...), pattern: $ESCAPE(...)]
          - metavariable-regex: {metavariable: $ESCAPE, regex: '(?i)\w*(encode|escape)\w*$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: ($TYPE $CTX).search($BASE, $FILTER, ...)
                  - metavariable-regex: {metavariable: $TYPE, regex: '.*(DirContext|Ldap(Context|Template|Operations|Connection))$'}
              - pattern: (LDAPConnection $CTX).search($BASE, $SCOPE, $FILTER, ...)
              - pattern: LdapQueryBuilder.query().filter($FILTER)
          - focus-metavariable: $FILTER
    metadata:
      cwe: CWE-90
      fix: Use a filter with {0} placeholders and pass the values separately, or escape them with LdapEncoder.filterEncode.
      zh: {message: 请求数据进入了 LDAP 搜索过滤器。, fix: '在过滤器中使用 {0} 占位符并单独传值，或用 LdapEncoder.filterEncode 转义。'}
      examples:
        match: ['class A { void f(@RequestParam String u, DirContext c) { c.search("ou=p", "(uid=" + u + ")", sc); } }']
        clean: ['class A { void f(@RequestParam String u, DirContext c) { c.search("ou=p", "(uid={0})", new Object[] {u}, sc); } }']

  - id: java.xpath-injection
    <<: *taint
    severity: ERROR
    message: Request data reaches an XPath expression.
    pattern-sanitizers: [*opaque, *scalar, *checked, pattern: $E.encodeForXPath(...)]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: ($TYPE $X).$RUN($PATH, ...)
                  - metavariable-regex: {metavariable: $TYPE, regex: '(.*\.)?XPath$'}
                  - metavariable-regex: {metavariable: $RUN, regex: '(compile|evaluate\w*)$'}
              - pattern: $F.newXPath().$RUN($PATH, ...)
              - pattern: $DOC.selectNodes($PATH)
              - pattern: $DOC.selectSingleNode($PATH)
              - pattern: XPathAPI.$RUN($NODE, $PATH, ...)
          - focus-metavariable: $PATH
    metadata:
      cwe: CWE-643
      fix: Keep the expression constant and supply values through an XPathVariableResolver.
      zh: {message: 请求数据进入了 XPath 表达式。, fix: 保持表达式不变，通过 XPathVariableResolver 传值。}
      examples:
        match: ['class A { void f(@RequestParam String u, XPath x) { x.evaluate("//u[@n=" + u + "]", doc); } }']
        clean: ['class A { void f(@RequestBody String b, XPath x) { x.evaluate("//u", parse(b)); } }']

  - id: java.path-traversal
    <<: *taint
    severity: ERROR
    message: Request data chooses a file path, so it can reach files outside the intended directory.
    pattern-sanitizers: &path-checks
      - *opaque
      - *scalar
      - *checked
      - pattern: (File $F).getName()
      - pattern: new File(...).getName()
      - pattern: $P.getFileName()
      - pattern: FilenameUtils.getName(...)
      - exact: true
        patterns:
          - pattern-either: [pattern: $U.$CLEAN(...), pattern: $CLEAN(...)]
          - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)\w*(saniti[sz]e|safe|secure|validate|extension)\w*$'}
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: $P.startsWith((Path $BASE))
              - pattern: $P.normalize().startsWith(...)
              - pattern: $P.toRealPath(...).startsWith(...)
              - pattern: $P.toPath().normalize().startsWith(...)
              - pattern: $P.getCanonicalPath()
              - pattern: $P.getCanonicalFile()
              - pattern: $P.contains("=~/^[.][.]/")
              - patterns: [pattern-inside: '$P = $E.normalize(); ...', pattern: $P.startsWith(...)]
          - focus-metavariable: $P
    pattern-sinks: &path-sinks
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: new $OPEN($PATH, ...)
                  - metavariable-regex: {metavariable: $OPEN, regex: '(.*\.)?(File((In|Out)putStream|Reader|Writer|SystemResource)|RandomAccessFile|(Zip|Jar)File|(ClassPath|Path)Resource)$'}
              - patterns:
                  - pattern: $FILES.$USE($PATH, ...)
                  - metavariable-regex: {metavariable: $FILES, regex: '(.*\.)?(Files|File(System)?Utils?|(Asynchronous)?FileChannel)$'}
                  - metavariable-regex: {metavariable: $USE, regex: '(read|write|new|delete|create(File|Director)|lines|list|walk|open|move|copy(File|Directory)|forceDelete)'}
              - patterns:
                  - pattern: $PATH.$USE()
                  - pattern-either: [pattern: (File $F).$USE(), pattern: (java.io.File $F).$USE()]
                  - metavariable-regex: {metavariable: $USE, regex: '(delete|createNewFile|mkdirs?|list|listFiles|exists)$'}
              - pattern: new File(...).delete()
              - pattern: Files.copy($FROM, $PATH, ...)
              - pattern: Files.copy((Path $PATH), ...)
              - pattern: Files.move($FROM, $PATH, ...)
              - pattern: FileUtils.copyInputStreamToFile($FROM, $PATH)
              - pattern: (MultipartFile $UPLOAD).transferTo($PATH)
              - pattern: new UrlResource($PATH.toUri())
              - pattern: $LOADER.getResourceAsStream($PATH)
              - pattern: $REQUEST.getRequestDispatcher($PATH)
          - focus-metavariable: $PATH
    metadata:
      cwe: CWE-22
      fix: Resolve the name against the base directory, normalize it, and refuse it unless it startsWith that directory.
      zh: {message: 文件路径由请求数据决定，可能访问到预期目录之外的文件。, fix: 基于根目录解析并 normalize 路径，若结果不以该目录开头则拒绝。}
      examples:
        match:
          - 'class A { void f(HttpServletRequest r) { new FileInputStream(new File(dir, r.getParameter("f"))); } }'
          - 'class A { void f(MultipartFile u) { u.transferTo(base.resolve(u.getOriginalFilename())); } }'
          - 'class A { void f(@PathVariable String n) { File f = new File(dir, n); f.delete(); } }'
          - 'class A { byte[] f(@PathVariable String n) { return Files.readAllBytes(Paths.get(dir, n)); } }'
        clean:
          - 'class A { void f(@PathVariable String n) { Path p = base.resolve(n).normalize(); if (!p.startsWith(base)) { throw new E(); } Files.delete(p); } }'
          - 'class A { void f(@RequestBody String body) { Files.writeString(LOG, body); } }'
          - 'class A { void f(@RequestParam String n) { new FileReader(new File(dir, FilenameUtils.getName(n))); } }'

  - id: java.archive-path-traversal
    <<: *taint
    severity: WARNING
    message: The name of an archive entry chooses a file path, so a crafted archive can write outside the target directory.
    pattern-sources:
      - patterns:
          - pattern: ($TYPE $ENTRY).getName()
          - metavariable-regex: {metavariable: $TYPE, regex: '.*(Zip|Jar|Tar|Archive)Entry$'}
    pattern-sanitizers: *path-checks
    pattern-sinks: *path-sinks
    metadata:
      cwe: CWE-22
      fix: Resolve the entry against the target directory, normalize it, and refuse it unless it startsWith that directory.
      zh: {message: 文件路径由压缩包条目名决定，恶意压缩包可写到目标目录之外。, fix: 基于目标目录解析并 normalize 条目路径，若结果不以该目录开头则拒绝。}
      examples:
        match: ['class A { void f(ZipEntry e) { new FileOutputStream(new File(dir, e.getName())); } }']
        clean:
          - 'class A { void f(ZipEntry e) { File f = new File(dir, e.getName()); if (!f.getCanonicalPath().startsWith(root)) { throw new E(); } new FileOutputStream(f); } }'
