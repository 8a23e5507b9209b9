rules:
  - id: java.xss
    <<: *taint
    severity: ERROR
    message: Request data is written to the response without HTML escaping.
    pattern-sanitizers: &html-escapes
      - *opaque
      - *scalar
      - *checked
      - exact: true
        patterns:
          - pattern-either: [pattern: $E.$ESCAPE(...), pattern: $ESCAPE(...)]
          - metavariable-regex: {metavariable: $ESCAPE, regex: '(?i)(?!\w*unescape)(\w*(escape|saniti[sz]e|encrypt)\w*|encode(For\w+)?|for(Html|JavaScript|Uri|Xml|Css)\w*|html\w*encode|clean|toJson\w*|writeValueAs\w+)$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $RESPONSE.getWriter().$WRITE(...)
              - pattern: (HttpServletResponse $RESPONSE).getOutputStream().$WRITE(...)
              - pattern: (JspWriter $OUT).$WRITE(...)
              - pattern: (ServletOutputStream $OUT).$WRITE(...)
              - patterns: [pattern-inside: '$OUT = $RESPONSE.getWriter(); ...', pattern: $OUT.$WRITE(...)]
              - patterns: [pattern-inside: 'try ($TYPE $OUT = $RESPONSE.getWriter()) { ... }', pattern: $OUT.$WRITE(...)]
              - patterns: [pattern-inside: '$RET $F(..., HttpServletResponse $RESPONSE, ...) { ... }', pattern: (PrintWriter $OUT).$WRITE(...)]
          - metavariable-regex: {metavariable: $WRITE, regex: '(print(ln|f)?|write|append|format)$'}
          - pattern-not-inside: '$ANY.setContentType("=~/^(application.(json|octet)|text.(plain|csv|event)|image)/"); ...'
    metadata:
      cwe: CWE-79
      fix: Escape the value for where it lands (Encode.forHtml, HtmlUtils.htmlEscape), or render it with an escaping template.
      zh: {message: 请求数据未经 HTML 转义就写入了响应。, fix: 按输出位置转义（Encode.forHtml、HtmlUtils.htmlEscape），或使用会自动转义的模板。}
      examples:
        match:
          - 'class A { void f(HttpServletRequest q, HttpServletResponse r) { r.getWriter().println("<b>" + q.getParameter("n")); } }'
          - 'class A { void f(HttpServletRequest q, ServletResponse r) { PrintWriter o = r.getWriter(); o.print(q.getHeader("n")); } }'
        clean:
          - 'class A { void f(HttpServletRequest q, HttpServletResponse r) { r.getWriter().println(Encode.forHtml(q.getParameter("n"))); } }'
          - 'class A { void f(HttpServletRequest q, HttpServletResponse r) { r.setContentType("text/plain"); r.getWriter().print(q.getParameter("n")); } }'

  - id: java.request-in-returned-text
    <<: *taint
    severity: WARNING
    message: A handler returns text that holds request data. As a body it allows XSS, and as a view name it allows template injection.
    pattern-sanitizers: *html-escapes
    # Only text joined here counts: a service's result is not assumed to echo its arguments.
    options: {taint_assume_safe_numbers: true, taint_assume_safe_booleans: true, taint_assume_safe_functions: true}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern-inside: '@$ROUTE(...) String $HANDLER(...) { ... }'
                  - metavariable-regex: {metavariable: $ROUTE, regex: '((Request|Get|Post|Put|Patch|Delete)Mapping|GET|POST)$'}
                  - pattern: return $TEXT;
              - pattern: new ModelAndView($TEXT, ...)
              - patterns:
                  - pattern-either: [pattern: 'new ResponseEntity<>($TEXT, ...)', pattern: 'new ResponseEntity<String>($TEXT, ...)', pattern: $RESPONSE.ok($TEXT), pattern: $RESPONSE.body($TEXT), pattern: $RESPONSE.entity($TEXT)]
                  - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*"[^"]*<\w'}
          - metavariable-regex: {metavariable: $TEXT, regex: '(?!"redirect:)'}
          - focus-metavariable: $TEXT
    metadata:
      cwe: CWE-79
      fix: Return a fixed view name with the data in its model, return an object as JSON, or escape the value.
      zh: {message: 处理方法返回的文本含有请求数据：作为响应体可导致 XSS，作为视图名可导致模板注入。, fix: 返回固定的视图名并把数据放入模型，或以 JSON 返回对象，或先转义。}
      examples:
        match:
          - 'class A { @GetMapping("/") String f(@RequestParam String n) { return "<h1>" + n + "</h1>"; } }'
          - 'class A { Object f(@RequestParam String n) { return ResponseEntity.ok("<h1>" + n); } }'
        clean:
          - 'class A { @GetMapping("/") String f(@RequestParam String n, Model m) { m.addAttribute("n", n); return "page"; } }'
          - 'class A { @GetMapping("/") String f(@RequestParam String n) { return service.describe(n); } }'

  - id: java.ssrf
    <<: *taint
    severity: ERROR
    message: Request data chooses the address of an outgoing request, so it can reach internal services.
    pattern-sanitizers: &url-checks
      - *opaque
      - *scalar
      - *checked
      # Text after a fixed host or a fixed local path cannot change the destination.
      - patterns:
          - pattern-either: [pattern: $PREFIX + $REST, pattern: 'String.format($PREFIX, ..., $REST, ...)']
          - metavariable-regex: {metavariable: $PREFIX, regex: '(?s)("(redirect:)?(\w+://[^/"%]+[/?]|/?\w[\w.-]*[/?]|/\w)|.*\+\s*"(/\w|/"|\?)|[A-Z_]{2,}$|(?i:[\w.]*(url|base|endpoint|contextPath)(\(\))?)$)'}
          - focus-metavariable: $REST
      - patterns:
          - pattern-either:
              - pattern: String.format("=~/^%s[/]/", $BASE, ..., $REST, ...)
              - patterns:
                  - pattern: $BUILDER.$ADD(..., $REST, ...)
                  - metavariable-regex: {metavariable: $ADD, regex: '(queryParams?|path|pathSegment|buildAndExpand|add(Query)?Parameter)$'}
          - focus-metavariable: $REST
      - exact: true
        patterns:
          - pattern: $CLEAN(...)
          - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)([\w.]*(saniti[sz]e|validate|\bsafe)\w*|[\w.]*(URLEncoder|UriUtils)\.encode\w*)$'}
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: $ALLOWED.contains($URL.getHost())
              - pattern: $ALLOWED.contains($URL)
              - pattern: $HOST.equals($URL.getHost())
              - pattern: $URL.getHost().equals(...)
              - patterns:
                  - pattern-either: [pattern: $U.$CHECK($URL), pattern: $CHECK($URL)]
                  - metavariable-regex: {metavariable: $CHECK, regex: '(?i)(is|check|validate|assert)\w*(allow|safe|valid|trust|url|host)'}
          - metavariable-regex: {metavariable: $URL, regex: '\w+$'}
          - focus-metavariable: $URL
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $URL.openConnection(...)
              - pattern: (URL $URL).openStream()
              - pattern: new URL($URL).openStream()
              - pattern: $URL.toURL().openStream()
              - pattern: ImageIO.read((URL $URL))
              - pattern: IOUtils.$READ((URL $URL), ...)
              - pattern: FileUtils.copyURLToFile($URL, ...)
              - pattern: HttpRequest.newBuilder($URL)
              - pattern: HttpRequest.newBuilder(). ... .uri($URL)
              - pattern: new Request.Builder(). ... .url($URL)
              - pattern: (WebClient $CLIENT).$VERB().uri($URL, ...)
              - pattern: (RestClient $CLIENT).$VERB().uri($URL, ...)
              - pattern: (RestTemplate $CLIENT).$VERB($URL, ...)
              - pattern: (Client $CLIENT).target($URL)
              - pattern: WebClient.create($URL)
              - pattern: Jsoup.connect($URL)
              - patterns:
                  - pattern: new $CLASS($URL, ...)
                  - metavariable-regex: {metavariable: $CLASS, regex: '(.*\.)?(Http(Get|Post|Put|Patch|Delete|Head)|(Get|Post)Method|Socket)$'}
              - patterns:
                  - pattern: $CLIENT.$VERB($URL, ...)
                  - metavariable-regex: {metavariable: $VERB, regex: '(get|post|patch)For(Object|Entity|Location)$'}
              - patterns:
                  - pattern: $CLIENT.$VERB($URL, ...)
                  - metavariable-regex: {metavariable: $CLIENT, regex: '(Unirest|HttpUtil|Request)$'}
                  - metavariable-regex: {metavariable: $VERB, regex: '(?i)(get|post|put|delete)$'}
          - focus-metavariable: $URL
    metadata:
      cwe: CWE-918
      fix: Fix the scheme and host, or check the parsed host against an allow list, and do not follow redirects.
      zh: {message: 出站请求的地址由请求数据决定，可能访问到内部服务。, fix: 固定协议和主机，或用白名单校验解析出的主机，并且不要跟随重定向。}
      examples:
        match:
          - 'class A { void f(@RequestParam String u) { new URL(u).openConnection(); } }'
          - 'class A { void f(@RequestParam String h) { rest.getForObject("http://" + h + "/a", String.class); } }'
          - 'class A { void f(@RequestParam String u) { rest.getForObject(u + "/items/" + id, String.class); } }'
          - 'class A { void f(@RequestParam String u) { new Request.Builder().url(u).build(); } }'
          - 'class A { void f(@RequestParam String u) { HttpRequest.newBuilder().GET().uri(URI.create(u)); } }'
        clean:
          - 'class A { void f(@RequestParam String id) { rest.getForObject("https://example.com/u/" + id, String.class); } }'
          - 'class A { void f(@RequestParam String id) { rest.getForObject(base + "/u/" + id, String.class); } }'
          - 'class A { void f(@RequestParam String s) { URL u = new URL(s); if (HOSTS.contains(u.getHost())) { u.openStream(); } } }'

  - id: java.open-redirect
    <<: *taint
    severity: WARNING
    message: Request data chooses where the user is redirected.
    pattern-sanitizers: *url-checks
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $RESPONSE.sendRedirect($URL)
              - pattern: $RESPONSE.$SET("=~/(?i)^location$/", $URL)
              - pattern: $HEADERS.$SET(HttpHeaders.LOCATION, $URL)
              - pattern: (HttpHeaders $HEADERS).setLocation($URL)
              - pattern: new RedirectView($URL, ...)
              - pattern: (RedirectView $VIEW).setUrl($URL)
              - pattern: '"redirect:" + $URL'
              - pattern: Response.seeOther($URL)
              - pattern: Response.temporaryRedirect($URL)
          - focus-metavariable: $URL
    metadata:
      cwe: CWE-601
      fix: Redirect only to fixed local paths or to hosts on an allow list.
      zh: {message: 重定向的目标由请求数据决定。, fix: 只重定向到固定的站内路径或白名单中的主机。}
      examples:
        match:
          - 'class A { void f(HttpServletRequest q, HttpServletResponse r) { r.sendRedirect(q.getParameter("next")); } }'
          - 'class A { String f(@RequestParam String next) { return "redirect:" + next; } }'
        clean: ['class A { void f(@RequestParam String id) { response.sendRedirect("/items/" + id); } }']

  - id: java.cors-reflects-origin
    <<: *taint
    severity: WARNING
    message: The allowed CORS origin is copied from the request, so any site can read the response.
    pattern-sanitizers: *url-checks
    pattern-sinks:
      - pattern: $RESPONSE.$SET("=~/(?i)^access-control-allow-origin$/", ...)
      - pattern: $RESPONSE.$SET(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN, ...)
    metadata:
      cwe: CWE-942
      fix: Check the origin against an allow list first.
      zh: {message: CORS 允许的来源直接取自请求，任何站点都能读取响应。, fix: 先用白名单校验来源。}
      examples:
        match: ['class A { void f(HttpServletRequest q) { r.setHeader("Access-Control-Allow-Origin", q.getHeader("Origin")); } }']
        clean: ['class A { void f(@RequestHeader String o) { if (OK.contains(o)) { r.setHeader("Access-Control-Allow-Origin", o); } } }']

  - id: java.regex-injection
    <<: *taint
    severity: WARNING
    message: Request data is compiled as a regular expression, which can take exponential time.
    pattern-sanitizers: [*opaque, *scalar, *checked, pattern: Pattern.quote(...)]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: Pattern.$COMPILE($REGEX, ...)
              - pattern: (String $TEXT).matches($REGEX)
              - pattern: (String $TEXT).replaceAll($REGEX, ...)
          - pattern-not: Pattern.quote(...)
          - focus-metavariable: $REGEX
    metadata:
      cwe: CWE-1333
      fix: Wrap the value in Pattern.quote.
      zh: {message: 请求数据被编译为正则表达式，匹配可能耗费指数级时间。, fix: 用 Pattern.quote 包裹该值。}
      examples:
        match: ['class A { void f(@RequestParam String p) { Pattern.compile(p); } }']
        clean: ['class A { void f(@RequestParam String p) { Pattern.compile(Pattern.quote(p)); } }']

  - id: java.request-data-in-session
    <<: *taint
    severity: INFO
    message: Unchecked request data is stored in the session, where later code will trust it.
    pattern-sinks:
      - patterns:
          - pattern-either: [pattern: $REQUEST.getSession(...).$SET(...), pattern: (HttpSession $SESSION).$SET(...)]
          - metavariable-regex: {metavariable: $SET, regex: '(setAttribute|putValue)$'}
    metadata:
      cwe: CWE-501
      fix: Validate the value before storing it.
      zh: {message: 未经校验的请求数据被存入会话，后续代码会信任它。, fix: 存入之前先校验。}
      examples:
        match: ['class A { void f(@RequestParam String role, HttpSession s) { s.setAttribute("role", role); } }']
        clean: ['class A { void f(@RequestParam String id, HttpSession s) { s.setAttribute("user", users.findById(id)); } }']
