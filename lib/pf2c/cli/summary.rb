# frozen_string_literal: true

require_relative "../profile"

module Pf2c
  module CLI
    # A saved profile in one line, such as "1,204 samples, 2.31 s of CPU in 2.40 s; hottest: Foo#bar (41%), foo.rb:3".
    module Summary
      class << self
        def line(path_or_profile)
          profile = path_or_profile.is_a?(Profile) ? path_or_profile : Profile.load(path_or_profile)
          stats = profile.stats
          count = stats[:samples].to_s.gsub(/\B(?=(?:\d{3})+\z)/, ",")
          "#{count} sample#{"s" unless count == "1"}, #{time(stats[:cpu_ms])} of CPU in #{time(stats[:duration_ms])}" \
            "#{hottest(profile)}#{live(stats[:totals][:live_bytes])}"
        end

        private

        def time(milliseconds)
          milliseconds < 1000 ? "#{milliseconds.round} ms" : format("%.2f s", milliseconds / 1000)
        end

        def live(bytes) = bytes ? format("; %.1f MB still live (--metric live-bytes)", bytes / 1e6) : ""

        # What the text report leads to. The answer is no part of Profile's public interface.
        def hottest(profile)
          name, file, line, share = profile.send(:selection).answer
          return "" unless name && file

          "; hottest: #{Output.printable(name)} (#{(share * 100).round}%), " \
            "#{Output.printable([File.basename(file), line].compact.join(":"))}"
        end
      end
    end
  end
end
