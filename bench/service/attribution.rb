# frozen_string_literal: true

require_relative "shop"

module Bench
  module Service
    # Holds one profile of the loaded application against the times that the application measures itself.
    class Attribution
      COMMAND = [RbConfig.ruby, File.join(Shop::ROOT, "exe/pf2c")].freeze
      # The stopwatch's name for a part, its route, and the method that the stopwatch is around.
      PARTS = [["query", "/search/:word", "Product.count_matching"],
               ["view", "/reports/:year", "ReportsController#render_calendar"],
               ["lock_convoy", "/stock/:id", "Warehouse.wait_for_line"]].freeze
      ROW = "%-9s %-11s %-15s %9s %11s %8s %13s"

      def run
        puts "Wall time under each route, beside the application's own measure (target: within 5%)"
        puts format(ROW, "interval", "part", "route", "own ms", "profile ms", "error", "elsewhere ms")
        Harness.list("INTERVALS", %w[3 9]).each { |interval| Dir.mktmpdir("pf2c-bench") { score(_1, interval) } }
      end

      private

      def score(directory, interval)
        @profile = File.join(directory, "profile.msgpack")
        times = record(File.join(directory, "shop"), interval)
        everywhere = stacks
        PARTS.each do |part, route, method|
          own_ms = times.fetch(part) * 1000
          seen_ms = ms_in(stacks("--label", "route=#{route}"), method)
          puts format(ROW, "#{interval} ms", part, route, own_ms.round, seen_ms.round,
                      format("%+.1f%%", ((seen_ms / own_ms) - 1) * 100), (ms_in(everywhere, method) - seen_ms).round)
        end
      end

      def record(storage, interval)
        flags = ["--quiet", "--time-mode", "wall", "--interval-ms", interval, "-o", @profile]
        shop = Shop.new(storage, wrapper: [*COMMAND, "record", *flags, "--"])
        begin
          # However short the load, each part runs.
          PARTS.each { shop.get(_1[1].sub(/:\w+/, "1")) }
          shop.under_load { sleep Float(ENV.fetch("LOAD_S", 20)) }
        ensure
          shop.stop
        end
        shop.times
      end

      def stacks(*filters)
        output, errors, status = Open3.capture3(*COMMAND, "report", "--format", "collapsed", *filters, @profile)
        status.success? ? output.lines : raise(Harness::Failure, errors)
      end

      def ms_in(lines, method) = lines.sum { _1.include?(method) ? Integer(_1[/\d+$/]) : 0 } / 1000.0
    end
  end
end
