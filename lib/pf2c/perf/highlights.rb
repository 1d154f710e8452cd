# frozen_string_literal: true

module Pf2c
  module Perf
    # error_highlight finds the code that raised by a node's number, in the file as it is on disk. For a rewritten file
    # it would underline something else, so there it underlines nothing.
    module Highlights
      class << self
        def install(rewriter)
          @rewriter = rewriter
          ::ErrorHighlight.singleton_class.prepend(self) if defined?(::ErrorHighlight.spot)
        end

        def misleading?(location)
          !location.nil? && Ractor.current == Ractor.main && @rewriter.rewritten?(location.path)
        end
      end

      def spot(subject, **options)
        location = options[:backtrace_location] || (subject.backtrace_locations&.first if subject.is_a?(Exception))
        super unless Highlights.misleading?(location)
      end
    end
    private_constant :Highlights
  end
end
