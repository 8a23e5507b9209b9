rules:
  - id: go.xss
    <<: *taint
    severity: ERROR
    message: Request data is sent as HTML without escaping.
    pattern-sanitizers: &html-escapes
      - *opaque
      - *checked
      - pattern: $OS.ReadFile(...)
      - exact: true
        patterns:
          - pattern: $ESCAPE(...)
          - metavariable-regex: {metavariable: $ESCAPE, regex: '(?is)(?!.*unescape)([\w.]|\(\))*(escape|saniti[sz]e|marshal|EncodeToString)\w*$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: template.$TRUSTED($TEXT)
                  - metavariable-regex: &trusted {metavariable: $TRUSTED, regex: '(HTML(Attr)?|JS(Str)?|CSS|URL|Srcset)$'}
              - pattern: '($CTX : echo.Context).HTML($STATUS, $TEXT)'
              - pattern: '($CTX : echo.Context).HTMLBlob($STATUS, $TEXT)'
              - pattern: $CTX.Data($STATUS, "=~/^text.html/", $TEXT)
              - pattern: $CTX.Type("html").$SEND($TEXT)
              - patterns:
                  - pattern-inside: |
                      $CTX.$HEADER("Content-Type", "=~/^text.html/")
                      ...
                  - pattern-either: [pattern: '$CTX.String($STATUS, ..., $TEXT, ...)', pattern: $CTX.SendString($TEXT)]
          - focus-metavariable: $TEXT
      - patterns:
          - &response-write
            pattern-either:
              - pattern: '($W : http.ResponseWriter).Write(...)'
              - pattern: 'fmt.$PRINT(($W : http.ResponseWriter), ...)'
              - pattern: 'io.WriteString(($W : http.ResponseWriter), ...)'
              - pattern: $CTX.Writer.$WRITE($DATA)
              - pattern: fmt.$PRINT($CTX.Writer, ...)
              - pattern: $CTX.Ctx.WriteString(...)
              - pattern: $CTX.Ctx.ResponseWriter.Write(...)
              - pattern: $CTX.Ctx.Output.Body(...)
          - pattern-either:
              - pattern-inside: |
                  $ANY.Set("Content-Type", "=~/^text.html/")
                  ...
              - pattern: $CALL(..., <... "=~/^\s*<[a-zA-Z!]/" ...>, ...)
          - &not-html
            pattern-not-inside: |
              $HEADERS.$SET("Content-Type", "=~/^(application.(json|octet|x-)|text.(plain|csv|event)|image)/")
              ...
    metadata:
      cwe: CWE-79
      fix: Render it with html/template as a plain string, or pass it through html.EscapeString.
      zh: {message: 请求数据未经转义就作为 HTML 发送。, fix: 用 html/template 以普通字符串渲染，或先经过 html.EscapeString。}
      examples:
        match:
          - 'package a; func f(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "<h1>%s</h1>", r.FormValue("n")) }'
          - 'package a; func f(w http.ResponseWriter, r *http.Request) { w.Write([]byte("<b>" + r.FormValue("n"))) }'
          - 'package a; func f(r *http.Request) { t.Execute(w, template.HTML(r.FormValue("n"))) }'
          - 'package a; func f(c echo.Context) { c.HTML(200, c.Param("n")) }'
        clean:
          - 'package a; func f(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "<h1>%s</h1>", html.EscapeString(r.FormValue("n"))) }'
          - 'package a; func f(c *gin.Context) { c.HTML(200, "page", c.Param("n")) }'

  - id: go.request-echoed
    <<: *taint
    severity: WARNING
    message: Request data is written to a response that has no content type, so it may be served as HTML.
    pattern-sanitizers: *html-escapes
    pattern-sinks:
      - patterns:
          - *response-write
          - pattern-not-inside: |
              $HEADERS.$SET("Content-Type", ...)
              ...
          - pattern-not: $CALL(..., <... "=~/^\s*<[a-zA-Z!]/" ...>, ...)
      - patterns:
          - pattern-inside: |
              import "text/template"
              ...
          - pattern-either:
              - pattern: '$TEMPLATE.Execute(($W : http.ResponseWriter), $DATA)'
              - pattern: '$TEMPLATE.ExecuteTemplate(($W : http.ResponseWriter), $NAME, $DATA)'
          - *not-html
          - focus-metavariable: $DATA
    metadata:
      cwe: CWE-79
      fix: Set a Content-Type such as text/plain first, or render the page with html/template.
      zh: {message: 请求数据被写入未设置内容类型的响应，可能被当作 HTML 返回。, fix: 先设置 text/plain 等 Content-Type，或用 html/template 渲染页面。}
      examples:
        match:
          - 'package a; func f(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.FormValue("n")) }'
          - 'package a; import "text/template"; func f(w http.ResponseWriter, r *http.Request) { t.Execute(w, r.FormValue("n")) }'
        clean:
          - 'package a; func f(w http.ResponseWriter, r *http.Request) { w.Header().Set("Content-Type", "text/plain"); io.WriteString(w, r.FormValue("n")) }'
          - 'package a; import "html/template"; func f(w http.ResponseWriter, r *http.Request) { t.Execute(w, r.FormValue("n")) }'

  - id: go.template-escaping-bypassed
    <<: *taint
    severity: WARNING
    message: A function's argument is marked as trusted markup, so html/template will not escape it.
    pattern-sources:
      - patterns:
          - pattern-either:
              - pattern: func $FUNC(..., $PARAM string, ...) { ... }
              - pattern: func($PARAM string) $RESULT { ... }
          - focus-metavariable: $PARAM
    pattern-sanitizers: *html-escapes
    pattern-sinks:
      - patterns: [pattern: template.$TRUSTED($TEXT), metavariable-regex: *trusted]
    metadata:
      cwe: CWE-79
      fix: Pass a plain string to the template, or sanitize the markup first.
      zh: {message: 函数参数被标记为可信内容，html/template 不会对其转义。, fix: 向模板传入普通字符串，或先净化内容。}
      examples:
        match: ['package a; func f(s string) template.HTML { return template.HTML("<b>" + s) }']
        clean: ['package a; func f(s string) template.HTML { return template.HTML(policy.Sanitize(s)) }']

  - id: go.ssrf
    <<: *taint
    severity: ERROR
    message: Request data chooses the address of an outgoing request, so it can reach internal services.
    pattern-sanitizers: &url-checks
      - *opaque
      - *checked
      - pattern: url.QueryEscape(...)
      - pattern: url.PathEscape(...)
      - pattern: $VALUES.Encode()
      - patterns: [pattern: $CLEAN(...), metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.]*(saniti[sz]e|\bsafe)\w*$'}]
      - pattern: $REQUEST.URL.RawQuery
      - pattern: $REQUEST.URL.Path
      - pattern: $REQUEST.URL.RequestURI()
      - pattern: $REQUEST.URL.String()
      # Text after a fixed host or a fixed local path cannot change the destination.
      - patterns:
          - pattern-either: [pattern: $PREFIX + $REST, pattern: 'fmt.Sprintf($PREFIX, ..., $REST, ...)']
          - metavariable-regex: {metavariable: $PREFIX, regex: '(?s)("(\w+://[^/"%]+[/?]|/\w)|.*\+\s*"(/\w|/"|\?)|(?i:[\w.]*(url|base|endpoint))$)'}
          - focus-metavariable: $REST
      - patterns:
          - pattern-either:
              - pattern: fmt.Sprintf("=~/^%s[/]/", $BASE, ..., $REST, ...)
              - pattern: url.JoinPath($BASE, ..., $REST, ...)
          - focus-metavariable: $REST
      - by-side-effect: true
        patterns:
          - pattern-either:
              - patterns:
                  - pattern-inside: |
                      $PARSED, $ERR := url.$PARSE($URL)
                      ...
                  - pattern-inside: |
                      if <... $PARSED.$HOST ...> { ... }
                      ...
                  - pattern-either: [pattern: $URL, pattern: $PARSED]
                  - metavariable-regex: {metavariable: $HOST, regex: '(Host|Hostname|IsAbs)$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: $CLIENT.$VERB($URL, ...)
                  - metavariable-regex: {metavariable: $CLIENT, regex: '(http|httplib|http\.DefaultClient|([\w.]+\.)?(client|[hH](ttp|TTP)Client)|(?s:.*\.R\(\).*))$'}
                  - metavariable-regex: {metavariable: $VERB, regex: '(Get|Head|Post|PostForm)$'}
              - pattern: '($CLIENT : *http.Client).Get($URL)'
              - pattern: http.NewRequest($METHOD, $URL, ...)
              - pattern: http.NewRequestWithContext($CTX, $METHOD, $URL, ...)
              - pattern: httputil.NewSingleHostReverseProxy($URL)
              - pattern: net.Dial($NETWORK, $URL)
              - pattern: net.DialTimeout($NETWORK, $URL, ...)
              - pattern: tls.Dial($NETWORK, $URL, ...)
              - pattern: grpc.Dial($URL, ...)
          - focus-metavariable: $URL
    metadata:
      cwe: CWE-918
      fix: Fix the scheme and host, or check the parsed host against an allow list, and do not follow redirects.
      zh: {message: 出站请求的地址由请求数据决定，可能访问到内部服务。, fix: 固定协议和主机，或用白名单校验解析出的主机，并且不要跟随重定向。}
      examples:
        match:
          - 'package a; func f(r *http.Request) { http.Get(r.URL.Query().Get("u")) }'
          - 'package a; func f(r *http.Request) { http.Get(fmt.Sprintf("%s/items", r.FormValue("u"))) }'
          - 'package a; func f(r *http.Request) { http.NewRequest("GET", fmt.Sprintf("http://%s/a", chi.URLParam(r, "h")), nil) }'
        clean:
          - 'package a; func f(r *http.Request) { http.Post("https://example.com/u/"+r.FormValue("id"), "text/plain", r.Body) }'
          - 'package a; func f(r *http.Request) { s := r.FormValue("u"); u, err := url.Parse(s); if u.Host != "example.com" { return }; http.Get(s) }'

  - id: go.open-redirect
    <<: *taint
    severity: WARNING
    message: Request data chooses where the user is redirected.
    pattern-sanitizers: *url-checks
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: http.Redirect($W, $R, $URL, ...)
              - pattern: $HEADERS.$SET("Location", $URL)
              - patterns: [pattern: '$CTX.Redirect(..., $URL, ...)', pattern-not: http.Redirect(...)]
          - focus-metavariable: $URL
    metadata:
      cwe: CWE-601
      fix: Redirect only to fixed local paths or to hosts on an allow list.
      zh: {message: 重定向的目标由请求数据决定。, fix: 只重定向到固定的站内路径或白名单中的主机。}
      examples:
        match: ['package a; func f(c *gin.Context) { c.Redirect(302, c.Query("next")) }']
        clean: ['package a; func f(r *http.Request) { http.Redirect(w, r, "/items/"+r.FormValue("id"), 302) }']

  - id: go.cors-reflects-origin
    <<: *taint
    severity: WARNING
    message: The allowed CORS origin is copied from the request, so any site can read the response.
    pattern-sinks:
      - patterns:
          - pattern: $HEADERS.$SET("Access-Control-Allow-Origin", $ORIGIN)
          - pattern-not-inside: if $ALLOWED[$ORIGIN] { ... }
          - pattern-not-inside: if $ORIGIN == $ALLOWED { ... }
          - pattern-not-inside: if $ALLOWED($ORIGIN) { ... }
          - focus-metavariable: $ORIGIN
    metadata:
      cwe: CWE-942
      fix: Check the origin against an allow list first.
      zh: {message: CORS 允许的来源直接取自请求，任何站点都能读取响应。, fix: 先用白名单校验来源。}
      examples:
        match: ['package a; func f(r *http.Request) { w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin")) }']
        clean: ['package a; func f(r *http.Request) { o := r.Header.Get("Origin"); if ok[o] { w.Header().Set("Access-Control-Allow-Origin", o) } }']

  - id: go.unsafe-decoding-of-request
    <<: *taint
    severity: WARNING
    message: Request data goes to encoding/gob, which is not hardened against hostile input.
    pattern-sinks: [pattern: gob.NewDecoder(...)]
    metadata:
      cwe: CWE-502
      fix: Accept JSON or protocol buffers, decoded into a fixed type through http.MaxBytesReader.
      zh: {message: 请求数据交给了 encoding/gob，而它并未针对恶意输入加固。, fix: 改用 JSON 或 protobuf，经 http.MaxBytesReader 解码到固定类型。}
      examples:
        match: ['package a; func f(r *http.Request) { gob.NewDecoder(r.Body).Decode(&v) }']
        clean: ['package a; func f(r *http.Request) { gob.NewDecoder(cache).Decode(&v) }']
