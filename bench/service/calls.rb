# frozen_string_literal: true

require_relative "../support/harness"
require_relative "../support/statistics"

module Bench
  module Service
    # What one call of each thing costs the process, with the profiler off and on.
    class Calls
      ROW = "%-44s %8s %8s"
      ROUNDS = 15
      SQL = %(SELECT "products".* FROM "products" WHERE "products"."id" = ? LIMIT ?)

      def initialize
        $LOAD_PATH.unshift(File.expand_path("../../lib", __dir__))
        require "pf2c/active_job"
        @calls = Integer(ENV.fetch("CALLS", 20_000))
      end

      def run
        puts format(ROW, "Nanoseconds of CPU a call", "off", "on")
        row("A Ruby method that only yields, for scale") { only_yield(tenant: :acme) { nil } }
        row("The same, inside a fiber-local variable") { in_variable(tenant: :acme) { nil } }
        row("The same, between two readings of the clock") { timed(kind: :quick) { nil } }
        row("Pf2c.label, a symbol") { Pf2c.label(tenant: :acme) { nil } }
        row("Pf2c.label, two strings") { Pf2c.label(tenant: "acme", plan: "free") { nil } }
        row("Pf2c.mark") { Pf2c.mark("step", kind: :quick) { nil } }
        middleware = Pf2c::Middleware.new(->(_env) { [200, {}, []] })
        env = { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/products/1" }
        row("Pf2c::Middleware") { middleware.call(env) }
        row("The notification of a query") { ActiveSupport::Notifications.instrument("sql.active_record", sql: SQL) { nil } }
      end

      private

      def only_yield(**labels) = yield(labels)

      def in_variable(**labels)
        outer = Fiber[:labels]
        Fiber[:labels] = labels
        yield
      ensure
        Fiber[:labels] = outer
      end

      def timed(**data)
        Process.clock_gettime(Process::CLOCK_MONOTONIC)
        yield data
      ensure
        Process.clock_gettime(Process::CLOCK_MONOTONIC)
      end

      def row(title, &block)
        rounds = Array.new(ROUNDS) do
          off = cost(&block)
          on = nil
          Pf2c.profile(time_mode: :wall) { on = cost(&block) }
          [off, on]
        end
        puts format(ROW, title, *rounds.transpose.map { Statistics.estimate(_1).median.round })
      end

      def cost(&) = time(&) - time { nil }

      def time
        started = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond)
        count = 0
        yield while (count += 1) <= @calls
        (Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond) - started).fdiv(@calls)
      end
    end
  end
end
