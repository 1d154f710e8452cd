# frozen_string_literal: true

require_relative "../support/harness"
require_relative "../../lib/pf2c"
require_relative "../../lib/pf2c/cli/record"
require_relative "../../lib/pf2c/cli/record/attacher"

module Bench
  module Attach
    # Clients that come and go. Each is a fork that runs the command, which saves starting a Ruby.
    class Rounds
      CLI = Pf2c.const_get(:CLI)
      THREADS = :threads
      DEADLINE_S = 60
      KILLED_SHARE = 0.25
      # The flags of each client of a round.
      KINDS = [
        [[]], [%w[--time-mode wall]], [%w[--interval-ms 1]], [%w[--time-mode wall --interval-ms 1]],
        [%w[--allocations]], [%w[--retained]], [%w[--malloc]], [%w[--io]], [THREADS],
        [%w[--time-mode wall --allocations --malloc --io], %w[--interval-ms 1]], [%w[--time-mode wall], THREADS]
      ].freeze

      attr_reader :kills

      # The master's pid is the first of `pids`.
      def initialize(pids, directory, seed)
        @pids = pids
        @directory = directory
        @random = Random.new(seed)
        @kinds = KINDS.shuffle(random: @random).cycle
        @kills = 0
      end

      def run(count) = count.times { @random.rand < KILLED_SHARE ? killed(@kinds.next) : whole(@kinds.next) }

      # Runs the block while the master is recorded at 1 ms.
      def beside_a_client
        File.write(path(0, "msgpack"), "")
        client = start(0, ["record", "--pid", @pids.first.to_s, "--interval-ms", "1", "--no-children"])
        sleep 0.01 until File.size?(path(0, "msgpack")) || Process.wait(client, Process::WNOHANG)
        yield
        Process.kill(:TERM, client)
        finish(0, client)
      end

      private

      def whole(kind) = start_all(kind, "#{@random.rand(20..150)}ms").each_with_index { |pid, at| finish(at, pid) }

      # At any stage: while it connects, starts, or records.
      def killed(kind)
        clients = start_all(kind, "1h")
        sleep @random.rand(0.15)
        clients.each { Process.kill(:KILL, _1) }.each { Process.wait(_1) }
        @kills += clients.size
      end

      def start_all(kind, duration)
        kind.each_with_index.map do |flags, at|
          next start(at, ["threads", @pids.sample(random: @random).to_s]) if flags == THREADS

          start(at, ["record", "--pid", @pids.first.to_s, "--duration", duration, "--flush-s", "0.05", *flags])
        end
      end

      def start(number, arguments)
        arguments += ["-o", path(number, "msgpack")] if arguments.first == "record"
        fork do
          Process.setpgrp
          File.open(path(number, "log"), "w") do |log|
            log.sync = true
            log.puts "pf2c #{arguments.join(" ")}"
            exit! CLI.run(arguments, out: log, err: log)
          end
        end
      end

      def finish(number, pid)
        status = Harness.wait(pid, DEADLINE_S)
        raise Harness::Failure, "#{status}: #{File.read(path(number, "log"))}" unless status.success?
      end

      def path(number, extension) = File.join(@directory, "client-#{number}.#{extension}")
    end
  end
end
