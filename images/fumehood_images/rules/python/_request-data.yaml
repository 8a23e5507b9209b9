# Where request data comes from, and what makes it harmless. Every file in this folder may use these anchors.
request-data:
  options: &options
    taint_assume_safe_booleans: true
    taint_assume_safe_numbers: true
    taint_assume_safe_indexes: true
  sources: &request
    # Flask, Quart, Django, Starlette, aiohttp, Sanic, Bottle, Pyramid and Falcon.
    - patterns:
        - pattern-either:
            - pattern: request.$A
            - pattern: flask.request.$A
            - pattern: self.request.$A
            - pattern: req.$A
        - metavariable-regex:
            metavariable: $A
            regex: (?x)(args|forms?|values|files|cookies|headers|data|json|body|get_json|get_data|view_args
              |GET|POST|FILES|COOKIES|META|query|query_string|query_params|path_params|params|match_info|post
              |matchdict|json_body|rel_url|arguments|get_param|media|referrer|user_agent|full_path|path_info)$
    - pattern: flask.request.path
    - pattern: flask.request.url
    - pattern: flask.request.stream
    - pattern: await request.text()
    - pattern: await request.read()
    # Tornado, WebSockets and the standard library.
    - patterns:
        - pattern: $HANDLER.$M(...)
        - metavariable-regex: {metavariable: $M, regex: 'get_((query|body|form)_(argument|param(eter)?)s?|cookie)$'}
    - pattern: self.get_argument(...)
    - pattern: self.get_arguments(...)
    - pattern: $WS.receive_text()
    - pattern: $WS.receive_json()
    - pattern: cgi.FieldStorage(...)
    - patterns:
        - pattern: self.path
        - pattern-inside: "def $HANDLER(self): ..."
        - metavariable-regex: {metavariable: $HANDLER, regex: 'do_(GET|POST|PUT|DELETE)$'}
    # Parameters of a route, unless they are injected or converted to a harmless type.
    - patterns:
        - pattern: |
            @$APP.$VERB("$ROUTE", ...)
            def $VIEW(..., $P, ...): ...
        - metavariable-regex: {metavariable: $VERB, regex: '(route|api_route|get|post|put|patch|delete)$'}
        - metavariable-regex: {metavariable: $ROUTE, regex: '/(?![^<]*(<(int|float|uuid):\w+>[^<]*)+$)'}
        - metavariable-regex: {metavariable: $P, regex: '(?!(self|request|req|response|db|session|settings)$)'}
        - pattern-not: "def $VIEW(..., $P = fastapi.Depends(...), ...): ..."
        - pattern-not: "def $VIEW(..., $P: $_[$_, fastapi.Depends(...)], ...): ..."
        - pattern-not: "def $VIEW(..., $P: int, ...): ..."
        - pattern-not: "def $VIEW(..., $P: float, ...): ..."
        - pattern-not: "def $VIEW(..., $P: uuid.UUID, ...): ..."
        - focus-metavariable: $P
  propagators: &containers
    - from: $FROM
      to: $TO
      patterns:
        - pattern: $TO.$PUT(..., $FROM)
        - metavariable-regex: {metavariable: $PUT, regex: '(append|extend|insert|set|write)$'}
        - metavariable-regex: {metavariable: $TO, regex: '(?!self$)\w+$'}
  harmless: &harmless
    exact: true
    patterns:
      - pattern: $F(...)
      - metavariable-regex:
          metavariable: $F
          regex: (?x)(int|float|bool|len|get_object_or_404|(uuid\.)?UUID|[A-Z_]+\.get|\w+\.(objects|query)\.\w+)$
            |(?s:.*)\.(hexdigest|isoformat|fetchone|fetchall)$|(ipaddress\.)?ip_address$
  checked: &checked
    by-side-effect: true
    patterns:
      - pattern-either:
          - pattern: $X not in $ALLOWED
          - pattern: $X in $ALLOWED
          - pattern: re.fullmatch($_, $X, ...)
          - pattern: re.match($_, $X, ...)
          - pattern: $_.fullmatch($X)
          - pattern: $X.isalnum()
          - pattern: $X.isdigit()
          - pattern: $X.isidentifier()
      - &x {focus-metavariable: $X}
