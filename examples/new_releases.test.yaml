answers:
  releases:
    body:
      - {id: 4, tag_name: v2.0rc1, prerelease: true, html_url: "https://example.com/4"}
      - {id: 3, tag_name: v1.2, prerelease: false, html_url: "https://example.com/3"}
      - {id: 2, tag_name: v1.1, prerelease: false, html_url: "https://example.com/2"}
      - {id: 1, tag_name: v1.0, prerelease: false, html_url: "https://example.com/1"}

tests:
  - name: the first run announces nothing
    expect:
      writes: []

  - name: later ones announce what is new, the oldest first
    seen: {announced: [1]}
    expect:
      output: v1.1, v1.2
      writes:
        - slack.post: {channel: "#updates", text: "pallets/jinja <https://example.com/2|v1.1> is out."}
        - slack.post: {text: {$contains: v1.2}}

  - name: nothing is announced twice
    seen: {announced: [1, 2, 3]}
    expect:
      output: null
      writes: []
