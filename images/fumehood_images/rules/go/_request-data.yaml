# Where request data comes from, and what makes it harmless. Every file in this folder may use these anchors.
request-data:
  request: &request
    pattern-either:
      - patterns:
          - pattern-either:
              - pattern: '($REQ : *http.Request).$PART'
              - pattern: '($REQ : http.Request).$PART'
              - pattern: '($CTX : *gin.Context).Request.$PART'
              - pattern: '($CTX : echo.Context).Request().$PART'
              - pattern: $CONTROLLER.Ctx.Request.$PART
          - metavariable-regex: {metavariable: $PART, regex: '(URL|Body|Header|(Post|Multipart)?Form|RequestURI)$'}
      - patterns:
          - pattern-either:
              - pattern: '($REQ : *http.Request).$GET(...)'
              - pattern: '($CTX : *gin.Context).Request.$GET(...)'
              - pattern: '($CTX : echo.Context).Request().$GET(...)'
              - pattern: $CONTROLLER.Ctx.Request.$GET(...)
          - metavariable-regex: {metavariable: $GET, regex: '((Post)?FormValue|FormFile|PathValue|Cookies?|Referer|UserAgent|MultipartReader|BasicAuth)$'}
      - patterns:
          - pattern: '($CTX : $TYPE).$GET(...)'
          - metavariable-regex: {metavariable: $TYPE, regex: '\*?((gin|echo|iris)\.Context|fiber\.Ctx|(fasthttp\.RequestCtx|app\.RequestContext)|httprouter\.Params)$'}
          - metavariable-regex: {metavariable: $GET, regex: '((Default|Get)?(Query|PostForm)(Array|Map|Params?|String|Args)?|Queries|(URL)?Params?|Form(Value|Params|File)|MultipartForm|PostArgs|Cookies?|GetHeader|GetRawData|(Post)?Body|OriginalURL|ByName)$'}
      - pattern: '($CTX : *fiber.Ctx).Get(...)'
      - pattern: '($CTX : fiber.Ctx).Get(...)'
      - pattern: mux.Vars(...)
      - pattern: chi.URLParam(...)
      - pattern: $CONTROLLER.Ctx.Input.$GET(...)
      - pattern: $CONTROLLER.Ctx.Input.RequestBody
      # A Beego action has no parameters and reads the request through its receiver.
      - patterns:
          - pattern-inside: func ($CONTROLLER *$TYPE) $METHOD() { ... }
          - pattern: $CONTROLLER.$GET(...)
          - metavariable-regex: {metavariable: $TYPE, regex: '\w*(Controller|Ctrl|Handler|Api|API)'}
          - metavariable-regex: {metavariable: $GET, regex: 'Get(Strings?|File)$'}
      # The message of a gRPC method.
      - patterns:
          - pattern: func ($SERVER $S) $METHOD($CTX context.Context, $MESSAGE *$TYPE) ($REPLY, error) { ... }
          - metavariable-regex: {metavariable: $TYPE, regex: '\w*(pb|proto)\w*\.\w+Request$'}
          - focus-metavariable: $MESSAGE
  bound: &bound
    by-side-effect: true
    patterns:
      - pattern-either: [pattern: '($CTX : $TYPE).$BIND(&$VALUE, ...)', pattern: '($CTX : $TYPE).$BIND($VALUE, ...)']
      - metavariable-regex: {metavariable: $TYPE, regex: '\*?((gin|echo|iris)\.Context|fiber\.Ctx)$'}
      - metavariable-regex: {metavariable: $BIND, regex: '((Should|Must)?Bind\w*|(Body|Query|Params)Parser|Read(JSON|Form))$'}
      - metavariable-regex: {metavariable: $VALUE, regex: '\w+$'}
      - focus-metavariable: $VALUE
  # Results that hold none of the caller's text: numbers, digests, identifiers and lookups by key.
  opaque: &opaque
    exact: true
    patterns:
      - pattern: $CALL(...)
      - metavariable-regex: {metavariable: $CALL, regex: '(len|u?int\d*|strconv\.(Atoi|Itoa|(Parse|Format)\w+)|uuid\.\w+|time\.Parse\w*|hex\.EncodeToString|(md5|sha\d+)\.Sum\d*|filepath\.Ext|os\.(CreateTemp|MkdirTemp)|[\w.]+\.(\w+By(ID|Id)|Scan))$'}
  # A value that the code has looked up in a list or matched against a pattern.
  checked: &checked
    by-side-effect: true
    patterns:
      - pattern-either:
          - pattern: slices.Contains($ALLOWED, $VALUE)
          - pattern: $PATTERN.MatchString($VALUE)
          - pattern: regexp.MatchString($PATTERN, $VALUE)
          - pattern: net.ParseIP($VALUE)
          - patterns: [pattern-inside: "switch $VALUE {\ncase $CASE:\n...\n}\n...\n", pattern: $VALUE]
          - pattern: $VALUE != "..." && $VALUE != "..."
          - pattern: $VALUE == "..." || $VALUE == "..."
          - patterns: [pattern-inside: 'if !$ALLOWED[$VALUE] { ... }', pattern: '$ALLOWED[$VALUE]']
          - pattern: _, $OK := $ALLOWED[$VALUE]
          - patterns:
              - pattern: $CHECK($VALUE, ...)
              - metavariable-regex: {metavariable: $CHECK, regex: '(?i)([\w.]+\.)?(is(valid|allowed|safe|local|trusted)|valid)\w*$'}
      - focus-metavariable: $VALUE
  taint: &taint
    languages: [go]
    mode: taint
    options: {taint_assume_safe_numbers: true, taint_assume_safe_booleans: true, taint_assume_safe_indexes: true}
    pattern-sources: [*request, *bound]
    pattern-sanitizers: [*opaque, *checked]
    pattern-propagators:
      - patterns:
          - pattern-either:
              - pattern: $FROM.Decode(&$TO)
              - pattern: $FROM.Decode($TO)
              - pattern: $CODEC.Unmarshal($FROM, &$TO)
              - pattern: $CODEC.Unmarshal($FROM, $TO)
              - pattern: $TO.WriteString($FROM)
              - pattern: $TO.PushBack($FROM)
              - pattern: $TO.PushFront($FROM)
              - pattern: $TO.Store(..., $FROM)
              - pattern: fmt.Fprintf(&$TO, ..., $FROM, ...)
          - metavariable-regex: {metavariable: $TO, regex: '[\w.]+$'}
        from: $FROM
        to: $TO
