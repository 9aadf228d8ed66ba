<?php

// Stops outside requests and mail, and adds what real sites get from their themes and plugins.

add_filter('pre_http_request', fn () => new WP_Error('blocked', 'The test site makes no requests.'));
add_filter('pre_wp_mail', '__return_true');
add_filter('wp_is_comment_flood', '__return_false', 99);

add_action('init', function () {
    // Stores a term's description as an importer or a former plugin may have left it.
    if (isset($_GET['unfiltered'])) {
        remove_filter('pre_term_description', 'wp_filter_kses');
    }
    // The first try to upload such a file fails, as if another had just made the month's folder.
    $upload = $_SERVER['HTTP_CONTENT_DISPOSITION'] ?? '';
    if (str_contains($upload, '"raced-') && add_option(md5($upload), 'tried')) {
        add_filter('upload_dir', fn ($folder) => ['path' => __FILE__ . '/none'] + $folder);
    }
    add_theme_support('post-thumbnails');
    register_post_type('book', [
        'label' => 'Books',
        'public' => true,
        'show_in_rest' => true,
        'rest_base' => 'books',
        'rest_namespace' => 'library/v1',
        'supports' => ['title', 'editor', 'custom-fields'],
    ]);
    register_taxonomy('genre', 'book', ['show_in_rest' => true, 'rest_base' => 'genres']);
    $meta = [
        'subtitle' => ['type' => 'string'],
        'rating' => ['type' => 'integer', 'schema' => ['minimum' => 0, 'maximum' => 5]],
        'price' => ['type' => 'number'],
        'in_stock' => ['type' => 'boolean'],
        'binding' => ['type' => 'string', 'schema' => ['enum' => ['paper', 'cloth']]],
        'isbn' => ['type' => 'string', 'schema' => ['pattern' => '^[0-9]*$']],
        'sizes' => ['type' => 'array', 'schema' => ['items' => ['type' => 'integer']]],
        'guarded' => ['type' => 'string', 'auth_callback' => '__return_false'],
    ];
    foreach (['post', 'page', 'book'] as $type) {
        foreach ($meta as $key => $definition) {
            $shown = ['schema' => $definition['schema'] ?? []];
            register_post_meta($type, $key, ['single' => true, 'show_in_rest' => $shown] + $definition);
        }
    }
});
