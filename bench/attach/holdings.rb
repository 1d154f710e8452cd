# frozen_string_literal: true

module Bench
  module Attach
    # What one process of the application holds while it has no load and no client.
    class Holdings
      # The application's own memory moves a little, and most in a worker.
      MASTER_SLACK = { malloc_kb: 600, resident_kb: 8000, mappings: 30 }.freeze
      WORKER_SLACK = { malloc_kb: 2000, resident_kb: 16_000, mappings: 100 }.freeze
      MALLOC_TOTAL = /^Total .*\n.*\nin use bytes *= *(\d+)\n/
      STEADY_S = 0.3

      attr_reader :pid, :figures

      # A process takes a moment to see that a client has gone.
      def self.at_rest(pid, shop)
        readings = Enumerator.produce { new(pid, shop).tap { sleep STEADY_S } }
        readings.lazy.take(50).each_cons(2).find { |one, other| one.counts == other.counts }&.last or
          raise Harness::Failure, "process #{pid} does not come to rest"
      end

      def initialize(pid, shop)
        @pid = pid
        @slack = pid == shop.pids.first ? MASTER_SLACK : WORKER_SLACK
        @figures = { malloc_kb: malloc_bytes(shop) / 1000, resident_kb:, mappings: read("maps").count("\n"),
                     timers: read("timers").scan(/^ID:/).size, threads: Dir.children("/proc/#{pid}/task").size,
                     descriptors: }
      end

      def counts = figures.except(*@slack.keys)

      # Prints both, and gives what has grown. A timer is left behind even if the warm-up left it.
      def compare(later)
        changes = figures.to_h { |name, figure| [name, "#{name} #{figure} -> #{later.figures[name]}"] }
        puts "process #{pid}: #{changes.values.join(", ")}"
        limits = figures.merge(@slack) { |_name, figure, slack| figure + slack }.merge(timers: 0)
        limits.filter_map { |name, limit| "process #{pid}: #{changes[name]}" if later.figures[name] > limit }
      end

      private

      def read(name) = File.read("/proc/#{pid}/#{name}")

      def resident_kb = Integer(read("status")[/^RssAnon:\s*(\d+)/, 1])

      # weighing.rb answers.
      def malloc_bytes(shop)
        known = shop.log.scan(MALLOC_TOTAL).size
        Process.kill(:URG, pid)
        3000.times do
          total, = shop.log.scan(MALLOC_TOTAL)[known]
          total ? (return Integer(total)) : sleep(0.01)
        end
        raise Harness::Failure, "process #{pid} does not answer"
      end

      # The application opens its database as often as its load has needed.
      def descriptors
        Dir["/proc/#{pid}/fd/*"].count do |link|
          !File.readlink(link).include?(".sqlite3")
        rescue Errno::ENOENT
          false
        end
      end
    end
  end
end
