# frozen_string_literal: true

require "net/http"
require_relative "../support/harness"

module Bench
  module Service
    # The example application under Puma, on a port of loopback that the kernel chooses.
    class Shop
      ROOT = File.expand_path("../..", __dir__)
      APP = File.join(ROOT, "examples/rails_app")
      BOOT_S = 120
      WORKERS = 2
      CONNECTIONS = 10
      FAILED_REQUESTS = /(?:Non-2xx|Socket errors).*/

      attr_reader :storage

      # `wrapper` is a command to run Puma under.
      def initialize(storage, wrapper: [], rackup: File.join(APP, "config.ru"), env: {})
        @storage = storage
        @log = File.join(storage, "puma.log")
        Dir.mkdir(storage)
        puma = [RbConfig.ruby, Gem.bin_path("puma", "puma"), "-C", File.join(APP, "config/puma.rb"), rackup]
        env = { "SHOP_STORAGE" => storage, "PORT" => "0", "SHOP_FAULTS" => "lock_convoy", **env }
        @pid = spawn(env, *wrapper, *puma, %i[out err] => @log, pgroup: true)
        @waiter = Process.detach(@pid)
      end

      def url = @url ||= booted_log[%r{http://127\.0\.0\.1:\d+}]

      # The master's, and then those of every worker that has booted.
      def pids = [@pid, *booted_log.scan(/Worker \d \(PID: (\d+)\) booted/).flatten.map(&:to_i)]

      def log = File.read(@log)

      def errors = log.lines.grep(/Error|\[BUG\]/).join

      def get(path) = Net::HTTP.start("127.0.0.1", URI(url).port, nil) { _1.get(path) }

      # Keeps wrk running for as long as the block does.
      def under_load(script = "requests.lua")
        wrk = IO.popen(["wrk", "-t1", "-c#{CONNECTIONS}", "-d1h", "--timeout", "30s",
                        "-s", File.join(APP, script), url])
        begin
          yield
        ensure
          Process.kill(:INT, wrk.pid)
          summary = wrk.read.tap { wrk.close }
        end.tap { raise Harness::Failure, summary[FAILED_REQUESTS] if summary.match?(FAILED_REQUESTS) }
      end

      # The first requests load code and open the database, all at once. How they fare is not what is measured.
      def warm_up
        url
        under_load { sleep 0.5 }
      rescue Harness::Failure
        nil
      end

      # Now and then Ruby 3.4 hangs in the IO#close with which a worker of Puma ends, with no profiler too.
      # The times and the samples are on disk by then.
      def stop
        Process.kill(:TERM, @pid) if @waiter.alive?
        Process.kill(:KILL, -@pid) unless @waiter.join(10)
      end

      # What the application measured itself, in seconds, once it has stopped.
      def times
        files = Dir[File.join(storage, "times-*.json")]
        raise Harness::Failure, "a worker died:\n#{File.read(@log)}" unless [files.size, boots].all?(WORKERS)

        files.map { JSON.parse(File.read(_1)) }.reduce { |sum, more| sum.merge(more) { |_part, a, b| a + b } }
      end

      private

      def boots = File.read(@log).scan(/Worker \d .* booted/).size

      def booted_log
        (BOOT_S * 20).times do
          return File.read(@log) if boots >= WORKERS
          raise Harness::Failure, "Puma ended:\n#{File.read(@log)}" if @waiter.join(0.05)
        end
        raise Harness::Failure, "Puma did not boot in #{BOOT_S} s"
      end
    end
  end
end
