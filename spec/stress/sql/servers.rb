# frozen_string_literal: true

require "mysql2"
require "pg"
require "sqlite3"
require_relative "postgresql"

# Starts each database in a temporary directory, on a socket there and on no port, and yields a Session for each of the
# settings that change how it reads a statement.
module SqlServers
  # `execute` raises `refusal` if the server does not take the statement.
  Session = Data.define(:adapter, :settings, :encoding, :refusal, :execute) do
    def takes?(sql)
      execute.call(sql)
      true
    rescue refusal, EncodingError, ArgumentError
      false
    end
  end

  POSTGRESQL_ENCODINGS = { "UTF8" => "UTF-8", "SJIS" => "Windows-31J", "GBK" => "GBK", "BIG5" => "Big5",
                           "LATIN1" => "ISO-8859-1" }.freeze
  MARIADB_ENCODINGS = { "utf8mb4" => "UTF-8", "cp932" => "Windows-31J", "gbk" => "GBK", "big5" => "Big5",
                        "latin1" => "ISO-8859-1" }.freeze
  SQL_MODES = %w[TRADITIONAL NO_BACKSLASH_ESCAPES ANSI ANSI,NO_BACKSLASH_ESCAPES ORACLE MSSQL].freeze
  USER = Postgresql::USER

  class << self
    def each_session(columns, &block)
      %i[sqlite postgresql mariadb].each { |server| in_directory { send(server, _1, columns, &block) } }
    end

    private

    def sqlite(_directory, columns)
      database = SQLite3::Database.new(":memory:")
      database.execute(table(columns, '"'))
      %w[UTF-8 UTF-16LE Windows-31J].each do |encoding|
        # It stops reading at a NUL, and would ignore what follows unseen.
        execute = ->(sql) { sql.encode("UTF-8").include?("\0") ? raise(ArgumentError) : database.execute(sql) }
        yield Session.new("SQLite", "", encoding, SQLite3::Exception, execute)
      end
    end

    def postgresql(_directory, columns)
      Postgresql.serve do |host|
        client = PG.connect(host:, user: "test", dbname: "postgres")
        client.exec("#{table(columns, '"')}; SET client_min_messages = error; SET backslash_quote = on")
        POSTGRESQL_ENCODINGS.to_a.product(%w[on off]) do |(name, encoding), conforming|
          client.set_client_encoding(name)
          client.exec(settings = "SET standard_conforming_strings = #{conforming}")
          yield Session.new("PostgreSQL", settings, encoding, PG::Error, ->(sql) { client.exec(sql).clear })
        end
        client.close
      end
    end

    def mariadb(directory, columns)
      flags = ["--no-defaults", "--datadir=#{directory}/data"]
      socket = "#{directory}/socket"
      prepare(directory, "mariadb-install-db", *flags)
      flags.push("--socket=#{socket}", "--skip-networking", "--skip-grant-tables")
      serve(directory, "/usr/sbin/mariadbd", *flags) do
        MARIADB_ENCODINGS.to_a.product(SQL_MODES) do |(name, encoding), mode|
          client = once_up(Mysql2::Error) { Mysql2::Client.new(socket:, database: "test", encoding: name) }
          client.query("#{table(columns, "`")} CHARACTER SET utf8mb4") if name == "utf8mb4"
          client.query(settings = "SET sql_mode = '#{mode}'")
          yield Session.new("Mysql2", settings, encoding, Mysql2::Error, ->(sql) { client.query(sql) })
          client.close
        end
      end
    end

    def table(columns, quote)
      "CREATE TABLE IF NOT EXISTS t (#{columns.map { "#{quote}#{_1.gsub(quote, quote * 2)}#{quote} text" }.join(", ")})"
    end

    def in_directory
      Dir.mktmpdir("pf2c-sql") do |directory|
        File.chown(USER[:uid], USER[:gid], directory)
        yield directory
      end
    end

    def prepare(directory, *command) = system(*command, chdir: directory, out: File::NULL, exception: true, **USER)

    def serve(directory, *command)
      pid = spawn(*command, chdir: directory, %i[out err] => File::NULL, **USER)
      yield
    ensure
      Process.kill("QUIT", pid) && Process.wait(pid) if pid
    end

    def once_up(error)
      600.times do
        return yield
      rescue error
        sleep 0.1
      end
      yield
    end
  end
end
