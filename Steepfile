# frozen_string_literal: true

target :lib do
  signature "sig"
  check "lib"

  library "did_you_mean", "etc"
  library "net-http", "openssl", "time", "timeout", "zlib"
  library "json", "open3", "optparse", "io-console", "shellwords", "socket", "tempfile", "tmpdir", "fileutils", "uri"
end
