# frozen_string_literal: true

require "fileutils"
require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "action_view/railtie"

module Bench
  module Service
    # A Rails application whose one request takes about a millisecond of CPU time, so that a profiler weighs heavily on
    # it. That makes four queries, each after a wait such as a database server's, and renders six partials.
    class ShortApp < Rails::Application
      PATH = "/posts/7"
      VIEWS = {
        "show" => "<h1><%= @post.title %></h1><% @notes.each do |note| %><%= render('posts/note', note:) %><% end %>",
        "_note" => "<p><%= link_to(note.body, \"/notes/\#{note.id}\") %> " \
                   "<%= number_with_delimiter(note.id * 1000) %></p>"
      }.freeze

      def self.boot(root)
        FileUtils.mkdir_p("#{root}/app/views/posts")
        VIEWS.each { |name, text| File.write("#{root}/app/views/posts/#{name}.html.erb", text) }
        ENV["DATABASE_URL"] = "sqlite3:#{root}/posts.sqlite3?pool=6"
        Rails.env = "production"
        config.load_defaults(8.1)
        { root:, eager_load: true, enable_reloading: false, secret_key_base: "x" * 64, logger: Logger.new(nil),
          log_level: :warn }.each { |name, value| config.public_send(:"#{name}=", value) }
        initialize!
        routes.draw { get "posts/:id", to: "posts#show" }
        require_relative "short_app_code"
        self
      end
    end
  end
end
