# Where request data comes from, and what makes it harmless. Every file in this folder may use these anchors.
request-data:
  request: &request
    pattern-either:
      - patterns:
          - pattern: ($TYPE $REQ).$GET(...)
          - metavariable-regex: {metavariable: $TYPE, regex: '(.*\.)?((Multipart)?(Http)?ServletRequest(Wrapper)?|(Native|Servlet)?WebRequest|Server(Http)?Request|HttpServerRequest|RoutingContext|UriInfo|ContainerRequestContext)$'}
          - metavariable-regex: {metavariable: $GET, regex: '(get(Param(eter)?\w*|Headers?|HeaderNames|HeaderString|Cookies|Query\w+|Path(Info|Parameters)?|RequestUR[IL]|InputStream|EntityStream|Reader|Parts?|Files?|Body\w*)|(query|path|form)(Params?|Variables?)|body\w*)$'}
      - patterns:
          - pattern: $UTIL.$GET(($TYPE $REQ), ...)
          - metavariable-regex: {metavariable: $TYPE, regex: '.*ServletRequest$'}
          - metavariable-regex: {metavariable: $GET, regex: '(get\w*(Param(eter)?s?|Header|Cookie(Value)?|Body)|parseRequest)$'}
      - patterns:
          - pattern-inside: $WRAPPER = new $CLASS(($TYPE $REQ), ...); ...
          - metavariable-regex: {metavariable: $TYPE, regex: '.*ServletRequest$'}
          - pattern: $WRAPPER.$GET(...)
          - metavariable-regex: {metavariable: $GET, regex: 'get\w*(Param(eter)?|Header|Cookie)'}
      - pattern: $REQ.getOriginalFilename()
      - pattern: $REQ.getSubmittedFileName()
      - patterns:
          - pattern: $RET $HANDLER(..., @$BIND(...) $TYPE $PARAM, ...) { ... }
          - metavariable-regex: {metavariable: $BIND, regex: '(.*\.)?(Request(Param|Body|Header|Part)|(Path|Matrix)Variable|CookieValue|ModelAttribute|(Query|Path|Form|FormData|Header|Cookie|Matrix|Bean)Param|QueryValue|Rest(Query|Path|Form))$'}
          - metavariable-regex: {metavariable: $TYPE, regex: '(?!(\w+<)?(?i:int|integer|long|short|boolean|double|float|UUID|BigDecimal|LocalDate|LocalDateTime|Date|Instant)\b)'}
          - focus-metavariable: $PARAM
      - patterns:
          - pattern: '@$ROUTE(...) $RET $HANDLER(..., $TYPE $PARAM, ...) { ... }'
          - metavariable-regex: {metavariable: $ROUTE, regex: '(.*\.)?((Request|Get|Post|Put|Patch|Delete)Mapping|POST|PUT|PATCH)$'}
          - metavariable-regex: {metavariable: $TYPE, regex: '(String|byte|InputStream|MultipartFile|(Http|Request)Entity)\b'}
          - pattern-not: $RET $HANDLER(..., @AuthenticationPrincipal(...) $TYPE $PARAM, ...) { ... }
          - pattern-not: $RET $HANDLER(..., @RequestAttribute(...) $TYPE $PARAM, ...) { ... }
          - pattern-not: $RET $HANDLER(..., @Value(...) $TYPE $PARAM, ...) { ... }
          - focus-metavariable: $PARAM
  # Results that hold none of the caller's text: lookups by key, digests, numbers and enum constants.
  opaque: &opaque
    exact: true
    patterns:
      - pattern: $OWNER.$CALL(...)
      - metavariable-regex: {metavariable: $CALL, regex: '(parse(Int|Long|Double|Float|Boolean)|size|length|hashCode|(int|long)Value|get(Page\w*|Size|Limit|Offset)|digest|(md5|sha\d+)\w*|find(One|All|By\w+)|\w+ById|getAttribute|getSession)$'}
  scalar: &scalar
    exact: true
    patterns:
      - pattern: $CALL(...)
      - metavariable-regex: {metavariable: $CALL, regex: '((Integer|Long|Double|Boolean|UUID|LocalDate\w*|Instant)\.\w+|(?!String)[A-Z]\w+\.valueOf|[A-Z_]+\.get(OrDefault)?)$'}
  # A value that the code has looked up in a list or matched against a pattern.
  checked: &checked
    by-side-effect: true
    patterns:
      - pattern-either:
          - pattern: $VALUE.matches("...")
          - pattern: $PATTERN.matcher($VALUE).matches()
          - pattern: Pattern.matches("...", $VALUE)
          - patterns:
              - pattern: $CHECK($VALUE, ...)
              - metavariable-regex: {metavariable: $CHECK, regex: '(([A-Z_]+|(?i:[\w.]*(allow|white|valid)\w*)|(Set|List)\.of\(.*\))\.contains(Key)?|([\w.]+\.)?(is(Valid|Allowed|Safe|Numeric|Alphanumeric)|validate)\w*)$'}
      - metavariable-regex: {metavariable: $VALUE, regex: '\w+$'}
      - focus-metavariable: $VALUE
  taint: &taint
    languages: [java]
    mode: taint
    options: {taint_assume_safe_numbers: true, taint_assume_safe_booleans: true, taint_assume_safe_indexes: true}
    pattern-sources: [*request]
    pattern-sanitizers: [*opaque, *scalar, *checked]
    pattern-propagators:
      - patterns:
          - pattern: $TO.$PUT(..., $FROM)
          - metavariable-regex: {metavariable: $PUT, regex: '(append|insert|add|addAll|addFirst|addLast|push|offer|put|putAll)$'}
        from: $FROM
        to: $TO
      # In a chain of appends the builder is visited before the value, so the taint goes to its later use.
      - patterns: [pattern: $TO.toString(), pattern-inside: '$TO.append(...). ... .append($FROM); ...']
        from: $FROM
        to: $TO
