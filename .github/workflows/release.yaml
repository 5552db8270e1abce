# A tag such as v1.2.3 becomes an image in this repository's registry, and a release whose chart names that image.
name: release
on:
  push:
    tags: ["v[0-9]*"]
permissions: {}
jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # for the release
      packages: write # for the image
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      # go.mod names the oldest Go that works, and a release should have the latest fixes. The runner has helm.
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true, cache: false}
      - name: Build
        run: |
          go install github.com/google/go-containerregistry/cmd/crane@v0.21.6
          scripts/release --repository "ghcr.io/${GITHUB_REPOSITORY,,}" dist
          if [ ! -f "dist/allot-$GITHUB_REF_NAME.sha256" ]; then
            echo "::error::Go does not take $GITHUB_REF_NAME as this commit's version. Use a tag such as v1.2.3."
            exit 1
          fi
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=$(scripts/push-image dist "ghcr.io/${GITHUB_REPOSITORY,,}")
          flags=(--verify-tag --notes "The image is \`$image\`. CHANGELOG.md has the changes and the upgrade steps.")
          [[ $GITHUB_REF_NAME != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" dist/* "${flags[@]}"
