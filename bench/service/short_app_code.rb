# frozen_string_literal: true

# The models, rows and controller of short_app.rb, which can be defined only once Rails has booted.
class PostsController < ActionController::Base
  ROUND_TRIP_S = 0.0002

  ActiveRecord::Base.with_connection do |database|
    database.create_table(:posts) { _1.string :title }
    database.create_table(:notes) do |table|
      table.integer :post_id, index: true
      table.string :body
    end
  end

  class Post < ActiveRecord::Base
    insert_all((1..50).map { { title: "Post #{_1}" } })
  end

  class Note < ActiveRecord::Base
    insert_all((0...300).map { { post_id: (_1 % 50) + 1, body: "Note #{_1}" } })
  end

  def show
    @post = over_network { Post.find(params[:id]) }
    @notes = over_network { Note.where(post_id: @post.id).to_a }
    over_network { Note.where(post_id: @post.id).count }
    over_network { Post.exists?(title: "Post 3") }
  end

  private

  def over_network
    sleep ROUND_TRIP_S
    yield
  end
end
