# frozen_string_literal: true

target :lib do
  signature "sig"
  check "lib"

  library "json", "optparse", "io-console", "shellwords", "socket", "tempfile", "tmpdir", "fileutils", "uri"
end
