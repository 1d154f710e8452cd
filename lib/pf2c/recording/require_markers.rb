# frozen_string_literal: true

module Pf2c
  # Puts each file that is loaded on the timeline. Autoload needs nothing of its own, since Ruby calls `require` for it.
  module RequireMarkers
    Labels = Native::Labels
    STDLIB_DIRECTORY = "#{RbConfig::CONFIG["rubylibprefix"]}/".freeze
    NO_BASE = /\A\(eval(?: at .*)?\)\z/m
    # `warn(uplevel:)` skips frames of such a file, as do the libraries that look for who required them.
    FILE = "<internal:pf2c>"

    class << self
      def install
        return if @is_installed

        @is_installed = true
        { Kernel => "instance", Kernel.singleton_class => "module" }.each do |owner, kind|
          wrap(owner, :require, "__pf2c_#{kind}_require", "")
          wrap(owner, :require_relative, "__pf2c_#{kind}_require_relative",
               "path = RequireMarkers.resolve(path, ::Kernel.caller_locations(1, 1)&.first)")
        end
      end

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

      # Not by `prepend`: Bundler, Zeitwerk and Bootsnap chain with alias_method, which would then recurse for ever.
      def wrap(owner, name, kept_as, prelude)
        original = owner.instance_method(name)
        original = original.super_method while original && original.owner != owner
        return unless original

        visibility = owner.private_method_defined?(name, false) ? "private" : "public"
        owner.define_method(kept_as, original)
        owner.class_eval(<<~RUBY, FILE, 1) # rubocop:disable Style/EvalWithLocation, Style/DocumentDynamicEvalDefinition
          private :#{kept_as}
          alias_method :#{name}, :#{name} # keeps Ruby from warning of the redefinition
          #{visibility} def #{name}(path)
            #{prelude}
            started = Labels.now
            loaded = #{kept_as}(path)
          ensure
            RequireMarkers.mark(path, started, loaded) if started
          end
        RUBY
      end
    end
  end
  private_constant :RequireMarkers
end
