# frozen_string_literal: true

module Pf2c
  class Middleware
    # The figures of Pf2c.trace for one request, summed over the application's call and its body, as a line of logfmt.
    class TraceLine
      BARE = %r{\A[\w/:.*\[\]-]+\z}

      def initialize(log)
        @log = log
        @figures = {}
      end

      def measure(env, &work)
        Faults.around(env, work) do |attempt|
          Pf2c.trace { attempt.call }.to_h.each do |name, figure|
            @figures[name] = @figures.fetch(name, 0) + figure if figure.is_a?(Numeric)
          end
        end
      end

      def write(fields)
        line = "pf2c #{fields.merge(@figures).compact.map { |name, value| "#{name}=#{text_of(value)}" }.join(" ")}"
        @log.respond_to?(:info) ? @log.info(line) : @log.write("#{line}\n")
      end

      private

      def text_of(value)
        text = (value.is_a?(Float) ? value.round(3) : value).to_s
        BARE.match?(text.b) ? text : text.dump
      end
    end
    private_constant :TraceLine
  end
end
