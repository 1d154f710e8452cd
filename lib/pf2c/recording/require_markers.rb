# frozen_string_literal: true

module Pf2c
  # Puts each file that is loaded on the timeline. Autoload needs nothing of its own, since Ruby calls `require` for it.
  module RequireMarkers
    Labels = Native::Labels
    STDLIB_DIRECTORY = "#{RbConfig::CONFIG["rubylibprefix"]}/".freeze
    NO_BASE = /\A\(eval(?: at .*)?\)\z/m
    RESOLVE = "path = RequireMarkers.resolve(path, ::Kernel.caller_locations(1, 1)&.first)\n"
    MARK = <<~RUBY
        started = Native::Labels.now
        loaded = ORIGINAL(path)
      ensure
        RequireMarkers.mark(path, started, loaded) if started
    RUBY
    WRAPPERS = [Kernel, Kernel.singleton_class].flat_map do |owner|
      [Wrapper.new(owner, :require, "path", MARK), Wrapper.new(owner, :require_relative, "path", RESOLVE + MARK)]
    end.freeze

    class << self
      def install = WRAPPERS.each(&:install)

      # As Ruby would have, had its caller not been the wrapper.
      def resolve(path, location)
        base = location&.absolute_path || location&.path
        raise LoadError, "cannot infer basepath" if base.nil? || NO_BASE.match?(base.b)

        File.absolute_path(path, File.dirname(base))
      end

      # `loaded` is nil if the file raised.
      def mark(path, started, loaded)
        Labels.span("require #{shorten(path)}", started, ({ failed: true } unless loaded)) unless loaded == false
      rescue StandardError
        nil # not a path, which Ruby has raised about
      end

      private

      def shorten(path)
        name = File.path(path).delete_suffix(".rb")
        return name unless name.start_with?("/")

        (Native.feature_of(name, STDLIB_DIRECTORY) || name).scrub.delete_prefix("#{Dir.pwd}/")
      end
    end
  end
  private_constant :RequireMarkers
end
