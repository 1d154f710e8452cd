# frozen_string_literal: true

require "etc"
require "tmpdir"

# Debian's PostgreSQL in a temporary directory, on a socket there and on no port.
module Postgresql
  # A database server refuses to run as root.
  USER = Process.uid.zero? ? Etc.getpwnam("nobody").then { { uid: _1.uid, gid: _1.gid } } : {}

  # Yields the directory of its socket. The user "test" may connect to the database "postgres".
  def self.serve
    programs = Dir["/usr/lib/postgresql/*/bin"].max or abort "install PostgreSQL's server"
    Dir.mktmpdir("pf2c-postgresql") do |directory|
      File.chown(USER[:uid], USER[:gid], directory)
      options = { chdir: directory, out: File::NULL, exception: true, **USER }
      system("#{programs}/initdb", *%w[--no-sync -A trust -U test -E UTF8 --locale=C data], **options)
      system("#{programs}/pg_ctl", *%w[start -D data -l log -o], "-k #{directory} -c listen_addresses=", **options)
      begin
        yield directory
      ensure
        system("#{programs}/pg_ctl", *%w[stop -D data -m immediate], **options)
      end
    end
  end
end
