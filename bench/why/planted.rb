# frozen_string_literal: true

require_relative "../../spec/stress/sql/postgresql"
require_relative "../service/attribution"
require_relative "quota"

module Bench
  module Why
    # Records the example application once with every fault, and then again and again with none.
    class Planted
      KINDS = %w[n_plus_one small_pool gvl_hog lock_convoy gc exceptions throttled jit_off].freeze
      PF2C = Service::Attribution::COMMAND
      TOLERANCE = 0.15
      CORES = 0.7
      ROW = "%-12s %8s %8s %7s  %-5s %s"

      # Whether every target was met.
      def run
        Dir.mktmpdir("pf2c-bench") do |directory|
          @directory = directory
          Postgresql.serve do |host|
            @env = { "DATABASE_URL" => "postgresql:///postgres?user=test&host=#{host}", "GVL_METER" => build_meter,
                     "SHOP_WAREHOUSE_S" => "0.03" }
            [finds_faults?, *Array.new(Integer(ENV.fetch("MENDED", 10))) { silent?(_1 + 1) }].all?
          end
        end
      end

      private

      def build_meter
        headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
        File.join(@directory, "gvl_meter.so").tap do |library|
          system("cc", "-shared", "-fPIC", "-O2", *headers, "-o", library, "#{__dir__}/gvl_meter.c", exception: true)
        end
      end

      def finds_faults?
        kinds = Harness.list("FAULTS", KINDS)
        own = Quota.open(CORES) do |quota|
          puts "No control group can be made here, so nothing is throttled." unless quota
          kinds -= ["throttled"] unless quota
          record("faults", kinds, Float(ENV.fetch("LOAD_S", 60)), (quota if kinds.include?("throttled")))
        end
        puts "", why("faults"), "", format(ROW, "fault", "own ms", "why ms", "error", "line", "")
        found = findings("faults")
        kinds.map { |kind| score(kind, own[kind], found.find { _1["kind"] == kind }) }.all?
      end

      def score(kind, own_s, finding)
        return puts format(ROW, kind, "", "", "", "", "MISSED") unless finding

        error = (finding["cost_ms"] / (own_s * 1000)) - 1 if own_s
        place = "#{finding["file"]}:#{finding["line"]}"
        is_right = lines_of(kind).any? { place.end_with?(_1) }
        puts format(ROW, kind, own_s && (own_s * 1000).round, finding["cost_ms"].round,
                    error && format("%+.1f%%", error * 100), is_right ? "right" : "WRONG", place[%r{.*/\Kapp/.*}])
        is_right && error.to_f.abs <= TOLERANCE
      end

      def lines_of(kind)
        Dir.glob("app/**/*.*", base: Service::Shop::APP).flat_map do |path|
          File.foreach(File.join(Service::Shop::APP, path)).with_index(1)
              .filter_map { |text, number| "#{path}:#{number}" if text.include?("fault: #{kind}") }
        end
      end

      def silent?(number)
        record(name = "mended-#{number}", [], Float(ENV.fetch("MENDED_S", 15)), nil)
        found = findings(name).map { _1["text"] }
        puts "Mended, recording #{number}: #{found.empty? ? "no finding" : found.join("\n  ")}"
        found.empty?
      end

      # The application's own measure, in seconds by fault.
      def record(name, kinds, seconds, quota)
        wrapper = [*quota&.wrapper, *PF2C, "record", "--quiet", "--time-mode", "wall", "-o", profile(name), "--"]
        shop = Service::Shop.new(File.join(@directory, name), wrapper:, rackup: File.join(__dir__, "metered.ru"),
                                                              env: { "SHOP_FAULTS" => kinds.join(","), **@env })
        begin
          shop.get("/orders")
          quota&.enforce
          shop.under_load("faults.lua") { sleep seconds }
        ensure
          shop.stop
        end
        shop.times.merge("throttled" => quota&.throttled_s)
      end

      def profile(name) = File.join(ENV.fetch("KEEP", @directory), "#{name}.msgpack")

      def findings(name) = JSON.parse(why(name, "--json", "--limit", "all")).fetch("findings")

      def why(name, *flags)
        output, errors, status = Open3.capture3(*PF2C, "why", *flags, profile(name))
        status.success? ? output : raise(Harness::Failure, errors)
      end
    end
  end
end
