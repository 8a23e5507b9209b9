# Where request data comes from, and what makes it harmless. Every file in this folder may use these anchors.
request-data:
  options: &options
    taint_assume_safe_booleans: true
    taint_assume_safe_numbers: true
    taint_assume_safe_indexes: true
  sources: &request
    # Node, Express, Fastify, Hapi, Koa, Hono and Next.
    - patterns:
        - pattern-either:
            - pattern: req.$A
            - pattern: request.$A
            - pattern: ctx.request.$A
            - pattern: ctx.req.$A
            - pattern: c.req.$A
        - metavariable-regex:
            metavariable: $A
            regex: (query|body|params?|cookies|headers?|files?|payload|originalUrl|nextUrl|json|formData|rawBody)$
    - pattern: req.url
    - pattern: req.path
    - pattern: req.get(...)
    - pattern: new URL(request.url, ...)
    - patterns:
        - pattern: ctx.$A
        - metavariable-regex: {metavariable: $A, regex: '(query|querystring|params|headers)$'}
    # AWS Lambda, GraphQL resolvers and Socket.IO.
    - pattern: event.queryStringParameters
    - pattern: event.pathParameters
    - pattern: JSON.parse(event.body)
    - patterns:
        - pattern-either:
            - pattern: function $RESOLVER($PARENT, $P, $CONTEXT, info) {...}
            - pattern: function $RESOLVER(parent, $P, ...) {...}
            - pattern: '{..., $RESOLVER: (parent, $P, ...) => {...}, ...}'
        - metavariable-regex: {metavariable: $P, regex: args$}
        - focus-metavariable: $P
    - patterns:
        - pattern-inside: io.on("connection", ...)
        - pattern: socket.on("...", function ($P, ...) {...})
        - focus-metavariable: $P
    # A destructured request.
    - patterns:
        - pattern-either:
            - pattern: function ({$P}, res, ...) {...}
            - pattern: 'function ({$P}: Request, ...) {...}'
        - metavariable-regex: {metavariable: $P, regex: '(query|body|params|cookies|headers|files?)$'}
        - focus-metavariable: $P
    # NestJS.
    - patterns:
        - pattern: function $HANDLER(..., @$FROM(...) $P, ...) {...}
        - metavariable-regex: {metavariable: $FROM, regex: '(Query|Body|Param|Headers|UploadedFile)$'}
        - pattern-not: function $HANDLER(..., @$FROM(..., ParseIntPipe) $P, ...) {...}
        - focus-metavariable: $P
  propagators: &containers
    - {pattern: $TO.push($FROM), from: $FROM, to: $TO}
  harmless: &harmless
    exact: true
    patterns:
      - pattern: $F(...)
      - metavariable-regex:
          metavariable: $F
          regex: (?x)(Number|Boolean|BigInt|(Number\.)?parse(Int|Float)|Math\.\w+|[A-Z_]+\.get|jwt\.verify)$
            |(?s:.*)\.(digest|toISOString|find(One|ById|ByPk|Unique|First|Many|All))$
            |(?i:[\w.]*(users|sessions|cache|store|map|registry))\.get$
  checked: &checked
    by-side-effect: true
    patterns:
      - pattern-either:
          - pattern: $ALLOWED.includes($X)
          - pattern: $ALLOWED.has($X)
          - pattern: $REGEX.test($X)
          - patterns:
              - pattern: $CHECK($X, ...)
              - metavariable-regex: {metavariable: $CHECK, regex: '[\w.]*(is|assert)\w*(Safe|Valid|Allowed|UUID|Alphanumeric|Int)'}
      - &x {focus-metavariable: $X}
