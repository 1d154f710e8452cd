# frozen_string_literal: true

module Pf2c
  module CLI
    class Top < Command
      # Prints plain screens, one after the other.
      class Snapshots
        def initialize(source, screen, out)
          @source = source
          @screen = screen
          @out = out
          @printed = 0
        end

        # Until the source is over, or `count` have been printed.
        def run(period_s, count)
          print_one if @source.over? || !@source.scene.empty?
          until @source.over? || @printed == count
            sleep period_s
            @source.poll
            print_one
          end
        end

        private

        def print_one
          @out.write("#{"\n" if @printed.positive?}#{@screen.snapshot(@source.scene)}")
          @out.flush
          @printed += 1
        end
      end
    end
  end
end
