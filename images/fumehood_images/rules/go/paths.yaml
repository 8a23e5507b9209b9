rules:
  - id: go.path-traversal
    <<: *taint
    severity: ERROR
    message: Request data chooses a file path, so it can reach files outside the intended directory.
    pattern-sanitizers: &path-checks
      - *opaque
      - *checked
      - pattern: filepath.Base(...)
      - pattern: path.Base(...)
      - pattern: $PATH.Clean("/" + ...)
      # mime/multipart has dropped the directories from an upload's name since Go 1.17.
      - pattern: $UPLOAD.Filename
      - exact: true
        patterns:
          - pattern: $CLEAN(...)
          - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.]*(saniti[sz]e|\bsafe|secure)\w*$'}
      # A field is a fresh source at each use, so a check on it has to cover the code that follows.
      - patterns:
          - pattern-either:
              - pattern-inside: "if !filepath.IsLocal($OWNER.$FIELD) { ... }\n...\n"
              - pattern-inside: "if strings.Contains($OWNER.$FIELD, \"..\") { ... }\n...\n"
          - pattern: $OWNER.$FIELD
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: strings.Contains($VALUE, "..")
              - pattern: strings.HasPrefix($VALUE, $BASE)
              - pattern: strings.HasPrefix(filepath.Clean($VALUE), $BASE)
              - pattern: filepath.Rel($BASE, $VALUE)
          - focus-metavariable: $VALUE
    pattern-sinks: &path-sinks
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: $PACKAGE.$USE($PATH, ...)
                  - metavariable-regex: {metavariable: $PACKAGE, regex: '(os|ioutil)$'}
                  - metavariable-regex: {metavariable: $USE, regex: '(Open(File)?|Create|Read(File|Dir)|WriteFile|Remove(All)?|Mkdir(All)?|Rename|Chmod|Chown|Symlink|Link|Truncate)$'}
              - pattern: os.Rename($FROM, $PATH)
              - pattern: os.Symlink($FROM, $PATH)
              - pattern: template.ParseFiles(..., $PATH, ...)
              - pattern: $CTX.SaveUploadedFile($UPLOAD, $PATH)
              - pattern: $CTX.Output.Download($PATH, ...)
              # ServeFile refuses ".." in the request's own path.
              - patterns:
                  - pattern: http.ServeFile($W, $R, $PATH)
                  - pattern-not: http.ServeFile($W, $R, <... $R.URL.Path ...>)
                  - pattern-not-inside: |
                      $PATH := $JOIN(..., <... $R.URL.Path ...>, ...)
                      ...
              - patterns:
                  - pattern: '($CTX : $TYPE).$SEND($PATH, ...)'
                  - metavariable-regex: {metavariable: $TYPE, regex: '\*?((gin|echo)\.Context|fiber\.Ctx)$'}
                  - metavariable-regex: {metavariable: $SEND, regex: '(File|(File)?Attachment|Inline|SendFile|Download)$'}
          - focus-metavariable: $PATH
    metadata:
      cwe: CWE-22
      fix: Open it through os.OpenRoot, or refuse names for which filepath.IsLocal is false. Clean and Join alone do not help.
      zh: {message: 文件路径由请求数据决定，可能访问到预期目录之外的文件。, fix: 通过 os.OpenRoot 打开，或拒绝 filepath.IsLocal 为 false 的名称；只用 Clean 和 Join 无效。}
      examples:
        match:
          - 'package a; func f(r *http.Request) { os.ReadFile(filepath.Join(dir, filepath.Clean(r.FormValue("f")))) }'
          - 'package a; func f(r *http.Request) { n := r.FormValue("f"); b, _ := os.ReadFile(n) }'
          - 'package a; func f(c *gin.Context) { c.File("files/" + c.Query("f")) }'
        clean:
          - 'package a; func f(r *http.Request) { n := r.FormValue("f"); if !filepath.IsLocal(n) { return }; os.Open(n) }'
          - 'package a; func f(r *http.Request) { os.WriteFile(filepath.Base(r.FormValue("f")), []byte(r.FormValue("d")), 0o600) }'

  - id: go.archive-path-traversal
    <<: *taint
    severity: WARNING
    message: The name of an archive entry chooses a file path, so a crafted archive can write outside the target directory.
    pattern-sources:
      - pattern: '($ENTRY : *zip.File).Name'
      - pattern: '($ENTRY : *tar.Header).Name'
      - patterns:
          - pattern-either:
              - pattern-inside: for $I, $ENTRY := range $ARCHIVE.File { ... }
              - pattern-inside: |
                  $ENTRY, $ERR := $ARCHIVE.Next()
                  ...
          - pattern-either: [pattern: $ENTRY.Name, pattern: $ENTRY.Linkname]
    pattern-sanitizers: *path-checks
    pattern-sinks: *path-sinks
    metadata:
      cwe: CWE-22
      fix: Extract through os.OpenRoot, or refuse entries for which filepath.IsLocal is false.
      zh: {message: 文件路径由压缩包条目名决定，恶意压缩包可写到目标目录之外。, fix: 通过 os.OpenRoot 解压，或拒绝 filepath.IsLocal 为 false 的条目。}
      examples:
        match:
          - 'package a; func f() { for _, e := range z.File { os.Create(filepath.Join(dir, e.Name)) } }'
          - 'package a; func f() { for { h, err := tr.Next(); os.Create(filepath.Join(dir, h.Name)) } }'
        clean: ['package a; func f() { for _, e := range z.File { if !filepath.IsLocal(e.Name) { continue }; os.Create(e.Name) } }']
